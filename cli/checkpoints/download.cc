#include "cli/checkpoints/download.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/failure.h"
#include "cli/standard_streams.h"
#include "cli/streams/relay.h"
#include "jail/protocol/tree/place.h"

namespace splox::cli {
namespace {

// Returns the exit status.
int ReceiveArchive(Connection& connection, const ArchiveRequest& request, int file, bool shows) {
  auto stop = kj::newPromiseAndFulfiller<void>();
  int signal = 0, write_error = 0;
  const auto interrupt = [&](int number) {
    signal = number;
    stop.fulfiller->fulfill();
  };
  const auto watching = connection.OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, interrupt)
                            .then([](int number) { _exit(128 + number); })
                            .eagerlyEvaluate(nullptr);
  static Download& download = *new Download(file, [&](int error) {
    write_error = error;
    stop.fulfiller->fulfill();
  });
  ProgressBar bar(shows);
  connection.Wait(stop.promise.exclusiveJoin(request.ask(download.sink()))
                      .exclusiveJoin(ShowPosition(connection, bar, request.step, file, 0)));
  if (write_error != 0) ThrowOutputError(write_error);
  return signal == 0 ? 0 : 128 + signal;
}

}  // namespace

kj::Promise<void> ShowPosition(Connection& connection, ProgressBar& bar, const char* step, int file,
                               uint64_t total) {
  return connection.timer().afterDelay(100 * kj::MILLISECONDS).then([=, &connection, &bar] {
    bar.ShowStep(step, std::max<off_t>(lseek(file, 0, SEEK_CUR), 0), total);
    return ShowPosition(connection, bar, step, file, total);
  });
}

void RefuseTerminalForArchive(const std::string& path) {
  if (path == "-" && isatty(STDOUT_FILENO) == 1) {
    throw UsageError("standard output is a terminal, and no place for an archive.");
  }
}

SavedArchive SaveArchive(Connection& connection, const ArchiveRequest& request) {
  if (request.path == "-") return {ReceiveArchive(connection, request, STDOUT_FILENO, false)};
  const tree::Place place = tree::ChoosePlace(request.path, request.default_name, false);
  tree::Draft draft(place);
  const int file = draft.CreateFile(0600).release();  // A thread may write to it until we exit.
  if (const int status = ReceiveArchive(connection, request, file, request.shows_progress)) {
    return {status};
  }
  Check(fsync(file), "write", place.path);
  draft.Commit();
  // We may not be allowed to read the directory, and then cannot flush it.
  fsync(Fd(openat(*place.parent, ".", O_RDONLY | O_CLOEXEC)));
  return {0, place.path, static_cast<uint64_t>(lseek(file, 0, SEEK_END))};
}

}  // namespace splox::cli
