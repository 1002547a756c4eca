#include <kj/debug.h>
#include <unistd.h>

#include <csignal>

#include "supervisor/cli/async_stream.h"
#include "supervisor/cli/commands/commands.h"
#include "supervisor/cli/connection.h"
#include "supervisor/cli/reports.h"
#include "supervisor/cli/sandbox_choice.h"
#include "supervisor/cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr size_t kInputChunkBytes = 64 << 10;
constexpr size_t kMaxCollectedBytes = 16 << 20;

using ExitResponse = capnp::Response<rpc::Process::WaitResults>;

// Why the command ends before its program does.
struct Abort {
  int signal = 0;
  int read_error = 0;
  int write_error = 0;
};

// Passes output on, or collects it for --json. Answering a write late is the back-pressure.
class OutputSink final : public rpc::ByteSink::Server {
 public:
  OutputSink(int fd, bool collect, kj::PromiseFulfiller<Abort>& abort)
      : stream_(fd), collect_(collect), abort_(abort) {}

  const std::string& collected() const { return collected_; }
  uint64_t omitted() const { return omitted_; }

 private:
  kj::Promise<void> write(WriteContext context) override {
    const std::string_view bytes = AsView(context.getParams().getBytes());
    if (collect_) {
      const std::string_view kept = bytes.substr(0, kMaxCollectedBytes - collected_.size());
      collected_ += kept;
      omitted_ += bytes.size() - kept.size();
      return kj::READY_NOW;
    }
    return stream_.Write(bytes).then([this](ssize_t result) {
      if (result < 0) abort_.fulfill({.write_error = static_cast<int>(-result)});
    });
  }

  kj::Promise<void> end(EndContext) override { return kj::READY_NOW; }

  AsyncStream stream_;
  bool collect_;
  kj::PromiseFulfiller<Abort>& abort_;
  std::string collected_;
  uint64_t omitted_ = 0;
};

// One program in a sandbox, joined to our standard streams and signals.
class Execution {
 public:
  Execution(Connection& connection, bool json)
      : connection_(connection),
        json_(json),
        out_(STDOUT_FILENO, json, *abort_.fulfiller),
        err_(STDERR_FILENO, json, *abort_.fulfiller) {}

  // Every call is pipelined, so the whole command costs one round trip.
  int Run(capnp::Request<rpc::Sandbox::ExecParams, rpc::Sandbox::ExecResults> request) {
    const bool wants_input = request.getCommand().getStdin();
    request.setStdout(out_client_);
    request.setStderr(err_client_);
    auto started = request.send();
    rpc::Process::Client process = started.getProcess();
    auto ended = process.waitRequest().send().then([this](ExitResponse response) {
      exit_ = std::move(response);
      return Drain().then([] { return Abort(); });
    });
    auto given_up = ForwardSignals(process);
    // The program need not read its input, so a sink that refuses it is no failure.
    if (wants_input) Detach(ForwardInput(started.getStdin()));
    return Conclude(connection_.Wait(
        abort_.promise.exclusiveJoin(std::move(given_up)).exclusiveJoin(std::move(ended))));
  }

 private:
  kj::Promise<Abort> ForwardSignals(rpc::Process::Client process) {
    auto forward = [process](int number) mutable {
      auto request = process.signalRequest();
      request.setNumber(number);
      Detach(request.send().ignoreResult());
    };
    return connection_.OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, std::move(forward))
        .then([](int number) { return Abort{.signal = number}; });
  }

  kj::Promise<void> ForwardInput(rpc::ByteSink::Client sink) {
    input_.resize(kInputChunkBytes);
    return in_.Read(input_).then([this, sink](ssize_t count) mutable -> kj::Promise<void> {
      if (count == 0) return sink.endRequest().send().ignoreResult();
      if (count < 0) {
        abort_.fulfiller->fulfill({.read_error = static_cast<int>(-count)});
        return kj::READY_NOW;
      }
      auto request = sink.writeRequest(capnp::MessageSize{count / sizeof(capnp::word) + 4, 0});
      request.setBytes(AsData({input_.data(), static_cast<size_t>(count)}));
      return request.send().then([this, sink]() mutable { return ForwardInput(sink); });
    });
  }

  // Writes that have arrived may still be queued at a slow sink, and a call queues behind them.
  kj::Promise<void> Drain() {
    return kj::joinPromises(kj::arr(out_client_.endRequest().send().ignoreResult(),
                                    err_client_.endRequest().send().ignoreResult()));
  }

  int Conclude(const Abort& abort) {
    if (abort.signal != 0) return 128 + abort.signal;
    if (abort.write_error != 0) ThrowOutputError(abort.write_error);
    if (abort.read_error != 0) ThrowInputError(abort.read_error);
    const rpc::Exit::Reader exit = KJ_ASSERT_NONNULL(exit_).getExit();
    if (json_) {
      Print(ReportExit(exit, out_.collected(), err_.collected(), out_.omitted() + err_.omitted()));
    } else if (exit.getMessage().size() > 0) {
      Notify(AsView(exit.getMessage()));
    }
    return exit.getCode();
  }

  Connection& connection_;
  bool json_;
  kj::PromiseFulfillerPair<Abort> abort_ = kj::newPromiseAndFulfiller<Abort>();
  OutputSink out_;
  OutputSink err_;
  rpc::ByteSink::Client out_client_ = kj::Own<OutputSink>(&out_, kj::NullDisposer::instance);
  rpc::ByteSink::Client err_client_ = kj::Own<OutputSink>(&err_, kj::NullDisposer::instance);
  AsyncStream in_{STDIN_FILENO};
  std::string input_;
  kj::Maybe<ExitResponse> exit_;
};

int Exec(const Arguments& arguments) {
  SandboxChoice choice(arguments);
  const double timeout = arguments.Seconds("--timeout");
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection.node());

  auto request = sandbox.execRequest();
  auto command = request.initCommand();
  const auto words = arguments.All("PROGRAM");
  auto argv = command.initArgv(words.size());
  for (size_t i = 0; i < words.size(); ++i) argv.set(i, AsData(words[i]));
  command.setCwd(AsData(arguments.Text("--cwd")));
  command.setUser(arguments.Text("--user"));
  command.setTimeoutSeconds(timeout);
  command.setStdin(arguments.Has("--interactive"));

  // Never destroyed: its threads may be blocked on its buffers until the process exits.
  return (new Execution(connection, arguments.json()))->Run(std::move(request));
}

constexpr Option kOptions[] = {
    {"PROGRAM", "", "", Option::kRest},
    kSandboxOrSpec,
    {"-i,--interactive", "", "Pass standard input on (default: /dev/null)"},
    {"--user", "USER", "user (the default), or root of the sandbox"},
    {"--cwd", "DIR", "Start here (default: the home directory)"},
    {"--timeout", "SECONDS", "End the program and its descendants after this long"},
};

}  // namespace

constexpr Command kExec{
    .name = "exec",
    .usage = "[-s NAME | SPEC] [OPTIONS] -- PROGRAM [ARG...]",
    .summary = "Run a program in a sandbox",
    .details =
        "There is no shell, and bytes pass untouched. The exit status is the program's; 124 after\n"
        "a time-out, 125 if the node failed, 126 or 127 if the program could not be run.",
    .example =
        "splox-node exec --memory 256M -- python3 -c 'print(6 * 7)'\n"
        "tar -c src | splox-node exec -s dev -i -- tar -x",
    .groups = {{"Options", kOptions}, kSpecGroup},
    .run = Exec,
    .failure_status = 125,
};

}  // namespace splox::cli
