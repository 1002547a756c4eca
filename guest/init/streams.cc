#include "guest/init/streams.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "guest/init/output_pipe.h"

namespace splox::jail {
namespace {

// Gives the command a new pipe for each attached one. Streams that shared a pipe still do.
void PutRelaysBetween(Streams& streams) {
  streams.outputs.clear();  // With these open, a relay would not notice that its reader has left.
  std::map<ino_t, int> replaced;
  for (Fd& fd : streams.given) {
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISFIFO(status.st_mode)) continue;
    int& number = *std::ranges::find(streams.numbered, fd.get());
    if (replaced.contains(status.st_ino)) {
      number = replaced[status.st_ino];
      continue;
    }
    const bool is_input = &number == streams.numbered.data();
    Pipe own = is_input ? MakePipe() : MakeOutputPipe();
    if (is_input) {
      streams.relays_input = true;
      streams.relays.emplace_back(std::exchange(fd, std::move(own.read)), std::move(own.write));
    } else {
      streams.outputs.push_back(Duplicate(own.read));
      streams.relays.emplace_back(std::move(own.read), std::exchange(fd, std::move(own.write)));
    }
    number = replaced[status.st_ino] = fd;
  }
}

}  // namespace

Streams Streams::Captured(const Exec& exec, int null, int supervisor) {
  Streams streams;
  if (exec.has_input()) streams.given.push_back(MakeMemoryFile("stdin", exec.input()));
  streams.numbered.push_back(exec.has_input() ? streams.given[0].get() : null);
  for (int output = 0; output < 2; ++output) {
    Pipe pipe = MakeOutputPipe();
    streams.numbered.push_back(pipe.write);
    streams.given.push_back(std::move(pipe.write));
    streams.outputs.push_back(std::move(pipe.read));
    streams.captures.emplace_back(exec.capture_bytes());
  }
  if (exec.reports_output()) {
    streams.feed.emplace(streams.captures[0], streams.captures[1],
                         std::bind_front(SendOutput, supervisor));
  }
  return streams;
}

Streams Streams::Attached(const Exec& exec, std::vector<Fd> attached, int null) {
  if (attached.size() < exec.descriptors()) Fail("the command's descriptors did not arrive");
  Streams streams;
  if (!exec.has_stdin()) streams.numbered.push_back(null);
  for (Fd& fd : attached) {
    const bool for_command = streams.given.size() < exec.descriptors();
    if (for_command) streams.numbered.push_back(fd);
    (for_command ? streams.given : streams.outputs).push_back(std::move(fd));
  }
  if (exec.has_terminal()) {
    Fd keyboard = exec.has_stdin() ? std::move(streams.given.at(0)) : Fd();
    Fd& screen = streams.given.at(exec.has_stdin() ? 1 : 0);
    streams.terminal = std::make_unique<Terminal>(exec, std::move(keyboard), std::move(screen));
    streams.numbered.assign(3, streams.terminal->device());
  } else if (exec.relays_pipes()) {
    PutRelaysBetween(streams);
  }
  return streams;
}

bool Streams::Poll(std::vector<pollfd>& events) {
  const size_t own = events.size();
  int milliseconds = feed ? feed->Advance() : -1;
  for (const PipeRelay& relay : relays) events.push_back(relay.Wanted());
  if (terminal) {
    const Terminal::Events wanted = terminal->Wanted();
    events.insert(events.end(), wanted.begin(), wanted.end());
    milliseconds = terminal->poll_timeout_ms();
  }
  const int ready = poll(events.data(), events.size(), milliseconds);
  for (size_t i = 0; i < relays.size(); ++i) {
    if (events[own + i].revents != 0) relays[i].Move();
  }
  events.resize(own);
  if (terminal) terminal->Relay();
  return ready >= 0;
}

void Streams::EndRelays() {
  if (std::exchange(relays_input, false)) relays.erase(relays.begin());
  for (PipeRelay& relay : relays) relay.EndWithWhatIsHeld();
}

void Streams::FlushRelays(bool waits) {
  for (bool is_left = true; is_left;) {
    std::vector<pollfd> events;
    for (PipeRelay& relay : relays) {
      relay.Move();
      if (relay.Wanted().fd >= 0) events.push_back(relay.Wanted());
    }
    is_left = !events.empty() && poll(events.data(), events.size(), waits ? -1 : 0) != 0;
  }
}

}  // namespace splox::jail
