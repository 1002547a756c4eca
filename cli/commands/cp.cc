#include <kj/mutex.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <thread>

#include "base/descriptors.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"
#include "cli/streams/progress_bar.h"
#include "cli/streams/relay.h"
#include "jail/protocol/login.h"
#include "jail/protocol/tree/receiver.h"
#include "jail/protocol/tree/sender.h"
#include "rpc/direct_pipe.h"

namespace splox::cli {
namespace {

struct Side {
  std::string sandbox;  // Empty for the host.
  std::string path;
};

Side ReadSide(const std::string& word) {
  const size_t colon = word.find_first_of(":/");
  if (colon == 0 || colon == std::string::npos || word[colon] == '/') return {"", word};
  return {word.substr(0, colon), word.substr(colon + 1)};
}

// The host's end runs on a thread, and a pipe joins it to the stream from or to the sandbox. An end
// that fails cuts the stream, so the other stops and cleans up.
class Copy {
 public:
  Copy(Connection& connection, const Arguments& arguments)
      : connection_(connection), user_(arguments.Text("--user")), bar_(!arguments.json()) {
    rpc::WidenPipe(pipe_.read);
    Detach(connection
               .OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, [this](int number) { signal_ = number; })
               .then([](int number) { _exit(128 + number); }));
  }

  void In(const std::string& source, const Side& destination) {
    auto request = GetSandbox(connection_.node(), destination.sandbox).copyInRequest();
    request.setPath(AsData(destination.path));
    request.setName(AsData(tree::NameOfCopy(source)));
    request.setUser(user_);
    auto started = request.send();
    process_ = started.getProcess();
    Detach(upload_.SendTo(started.getTree()));
    auto sent = OnThread(std::move(pipe_.write), [this, source](int stream) {
      return tree::Send(source, stream, watcher_);
    });
    // After a refusal the sender may be blocked for good, and it has nothing to clean up.
    try {
      connection_.Wait(process_.waitRequest().send());
    } catch (const kj::Exception&) {
      Conclude();
      throw;
    }
    connection_.Wait(sent);
  }

  void Out(const Side& source, const std::string& destination) {
    auto request = GetSandbox(connection_.node(), source.sandbox).copyOutRequest();
    request.setPath(AsData(source.path));
    request.setUser(user_);
    request.setTree(download_.sink());
    process_ = request.send().getProcess();
    const std::string name = tree::NameOfCopy(jail::Login().Absolute(source.path));
    auto received = OnThread(std::move(pipe_.read), [this, destination, name](int stream) {
      return tree::Receive(stream, destination, name, watcher_);
    });
    auto ended = process_.waitRequest().send().ignoreResult().fork();
    Detach(ended.addBranch()
               .catch_([](kj::Exception&&) {})
               .then([this] { return download_.Drain(); })
               .then([this] { pipe_.write = nullptr; }));
    connection_.Wait(received);
    Conclude();
    if (tally_) return;
    connection_.Wait(ended.addBranch());
    throw std::runtime_error("the copy was cut short");
  }

  const tree::Tally& tally() const { return tally_.value(); }

  struct Cancelled {
    int signal;
  };

 private:
  kj::Promise<void> OnThread(kj::AutoCloseFd stream, std::function<tree::Tally(int)> work) {
    auto done = kj::newPromiseAndCrossThreadFulfiller<void>();
    thread_done_ = std::move(done.fulfiller);
    std::thread([this, stream = stream.release(), work = std::move(work)] {
      try {
        tally_ = work(stream);
      } catch (const tree::StreamCut&) {
        // The process in the sandbox reports the cause.
      } catch (const std::exception&) {
        *failure_.lockExclusive() = DescribeCurrentException();
      }
      bar_.lockExclusive()->Erase();
      close(stream);
      thread_done_->fulfill();
    }).detach();
    return std::move(done.promise);
  }

  // Throws the host's failure, if any. It is reported in preference to the failure that it caused
  // in the sandbox.
  void Conclude() {
    bar_.lockExclusive()->End();
    if (signal_ != 0) throw Cancelled{signal_};
    if (const auto failure = failure_.lockExclusive(); !failure->empty()) {
      throw std::runtime_error(*failure);
    }
  }

  Connection& connection_;
  std::string user_;
  kj::MutexGuarded<ProgressBar> bar_;
  Pipe pipe_ = MakePipe();
  // Only the thread's end of the pipe can fail, by closing.
  Upload upload_{pipe_.read, [](int) {}};
  Download download_{pipe_.write, [](int) {}};
  rpc::Process::Client process_ = nullptr;
  std::atomic<int> signal_ = 0;  // Stops the host's end at its next chunk.
  kj::Own<kj::CrossThreadPromiseFulfiller<void>> thread_done_;
  std::optional<tree::Tally> tally_;
  kj::MutexGuarded<std::string> failure_;
  const tree::Watcher watcher_{
      [this](const tree::Tally& tally) {
        if (signal_ != 0) throw tree::StreamCut();
        bar_.lockExclusive()->Show(tally.bytes, tally.expected_bytes);
      },
      [this](const std::string& path) {
        bar_.lockExclusive()->Erase();
        Notify("skipped " + OneLine(path) + ", which is a device, socket or FIFO.");
      }};
};

std::string Report(const tree::Tally& tally, bool json) {
  if (json) {
    return JsonLine({{"files", tally.files},
                     {"directories", tally.directories},
                     {"links", tally.links},
                     {"skipped", tally.skipped},
                     {"bytes", tally.bytes}});
  }
  if (isatty(STDOUT_FILENO) == 0) return "";
  return "Copied " + Counted(tally.files + tally.links, "file") + ", " + FormatSize(tally.bytes) +
         ".\n";
}

int Cp(const Arguments& arguments) {
  const Side source = ReadSide(arguments.Text("SOURCE"));
  const Side destination = ReadSide(arguments.Text("DESTINATION"));
  if (source.sandbox.empty() == destination.sandbox.empty()) {
    throw UsageError(
        "exactly one of the two must be NAME:PATH. Put ./ before a host path that has a colon.");
  }
  // Never destroyed: its threads may be blocked on its buffers until the process exits.
  static Copy& copy = *new Copy(Connection::Reach(arguments), arguments);
  try {
    if (source.sandbox.empty()) {
      copy.In(source.path, destination);
    } else {
      copy.Out(source, destination.path);
    }
  } catch (const Copy::Cancelled& cancelled) {
    return 128 + cancelled.signal;
  }
  Print(Report(copy.tally(), arguments.json()));
  return 0;
}

constexpr Option kCpOptions[] = {
    {"SOURCE", "", "A path of this machine, or NAME:PATH in a sandbox", Option::kRequired},
    {"DESTINATION", "", "The other of the two", Option::kRequired},
    {"--user", "USER", "Who reads or writes in the sandbox (default: the sandbox's user)"},
};

}  // namespace

constexpr Command kCp{
    .name = "cp",
    .usage = "[OPTIONS] SOURCE DESTINATION",
    .summary = "Copy a file or a tree into or out of a sandbox",
    .details =
        "As with cp -r, the copy goes into DESTINATION if that is a directory, and DIR/. means\n"
        "what DIR holds. Modes, times and links are kept. PATH starts at the home directory.",
    .example =
        "splox-node cp ./project dev:\n"
        "splox-node cp dev:project/report.pdf .",
    .groups = {{"Options", kCpOptions}},
    .run = Cp,
};

}  // namespace splox::cli
