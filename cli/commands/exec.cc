#include <kj/debug.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"
#include "cli/streams/raw_mode.h"
#include "cli/streams/relay.h"

namespace splox::cli {
namespace {

constexpr size_t kMaxCollectedBytes = 16 << 20;
constexpr auto kPauseLookGap = 2 * kj::SECONDS;
constexpr auto kHangUpGrace = 3 * kj::SECONDS;
constexpr const char* kExitKinds[] = {"exited", "signaled", "timeout", "oom", "not_started"};

using ExecRequest = capnp::Request<rpc::Sandbox::ExecParams, rpc::Sandbox::ExecResults>;
using ExitResponse = capnp::Response<rpc::Process::WaitResults>;

std::string ReportExit(rpc::Exit::Reader exit, std::string_view out, std::string_view err,
                       uint64_t omitted_bytes) {
  return JsonLine({{"exit_code", exit.getCode()},
                   {"status", NameOf(exit.getKind(), kExitKinds)},
                   {"message", OrNull(AsView(exit.getMessage()))},
                   {"stdout", out},
                   {"stderr", err},
                   {"omitted_bytes", omitted_bytes}});
}

// Why the command ends before its program does.
struct Abort {
  int signal = 0;
  int read_error = 0;
  int write_error = 0;
};

// One program in a sandbox, joined to our standard streams and signals.
class Execution {
 public:
  Execution(Connection& connection, rpc::Sandbox::Client sandbox, bool json)
      : connection_(connection), sandbox_(std::move(sandbox)), json_(json) {
    if (json) out_.Collect(kMaxCollectedBytes);
    if (json) err_.Collect(kMaxCollectedBytes);
  }

  int Run(ExecRequest request) { return Conclude(RunToEnd(std::move(request))); }

 private:
  // Every call is pipelined, so the whole command costs one round trip.
  Abort RunToEnd(ExecRequest request) {
    const bool wants_input = request.getCommand().getStdin();
    const bool has_terminal = request.getCommand().hasTerminal();
    const bool raw = has_terminal && wants_input && isatty(STDIN_FILENO) == 1;
    request.setStdout(out_.sink());
    request.setStderr(err_.sink());
    auto started = request.send();
    rpc::Process::Client process = started.getProcess();
    auto ended = process.waitRequest().send().then([this](ExitResponse response) {
      exit_ = std::move(response);
      return kj::joinPromises(kj::arr(out_.Drain(), err_.Drain())).then([] { return Abort(); });
    });
    auto given_up = ForwardSignals(process, raw).exclusiveJoin(WatchForPause(false));
    if (has_terminal) ForwardResizes(process);
    std::optional<RawMode> raw_mode;
    if (raw) raw_mode.emplace();
    // The program need not read its input, so a sink that refuses it is no failure.
    if (wants_input) Detach(in_.SendTo(started.getStdin()));
    return connection_.Wait(
        abort_.promise.exclusiveJoin(std::move(given_up)).exclusiveJoin(std::move(ended)));
  }

  // In raw mode no key causes a signal, so a signal means that we should leave. It is forwarded as
  // a hang-up, because a shell ignores the others.
  kj::Promise<Abort> ForwardSignals(rpc::Process::Client process, bool raw) {
    auto forward = [this, process, raw](int number) mutable {
      forwarded_ = number;
      auto request = process.signalRequest();
      request.setNumber(raw ? SIGHUP : number);
      Detach(request.send().ignoreResult());
      if (raw) Detach(LeaveAfterGrace());
    };
    return connection_.OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, std::move(forward))
        .then([](int number) { return Abort{.signal = number}; });
  }

  // Even bash misses a hang-up that comes just after its prompt, until the next key.
  kj::Promise<void> LeaveAfterGrace() {
    return connection_.timer().afterDelay(kHangUpGrace).then([this] {
      abort_.fulfiller->fulfill({.signal = SIGHUP});
    });
  }

  // A paused program handles no signal, so in a paused sandbox the first signal ends this command.
  kj::Promise<Abort> WatchForPause(bool was_paused) {
    auto look = [this] { return sandbox_.inspectRequest().send().dropPipeline(); };
    auto judge = [this, was_paused](auto&& seen) -> kj::Promise<Abort> {
      const bool is_paused = StateName(seen.getInfo()) == std::string_view("paused");
      if (is_paused && !was_paused) {
        Notify(seen.getInfo().getWaitsForSpace()
                   ? "the sandbox is paused until the node's store has room again. Remove "
                     "sandboxes or checkpoints."
                   : "the sandbox is paused. The program goes on when it is resumed.");
      }
      if (is_paused && forwarded_ != 0) return Abort{.signal = forwarded_};
      return WatchForPause(is_paused);
    };
    auto leave_to_wait = [](kj::Exception&&) -> kj::Promise<Abort> { return kj::NEVER_DONE; };
    return connection_.timer()
        .afterDelay(kPauseLookGap)
        .then(kj::mv(look))
        .then(kj::mv(judge), kj::mv(leave_to_wait));
  }

  void ForwardResizes(rpc::Process::Client process) {
    Detach(connection_.OnEverySignal(SIGWINCH, [process]() mutable {
      auto request = process.resizeRequest();
      MeasureTerminal(request.initSize());
      Detach(request.send().ignoreResult());
    }));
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
  rpc::Sandbox::Client sandbox_;
  bool json_;
  int forwarded_ = 0;
  kj::PromiseFulfillerPair<Abort> abort_ = kj::newPromiseAndFulfiller<Abort>();
  Upload in_{STDIN_FILENO, [this](int error) { abort_.fulfiller->fulfill({.read_error = error}); }};
  OnError on_write_error_ = [this](int error) {
    abort_.fulfiller->fulfill({.write_error = error});
  };
  Download out_{STDOUT_FILENO, on_write_error_};
  Download err_{STDERR_FILENO, on_write_error_};
  kj::Maybe<ExitResponse> exit_;
};

// Takes from SPEC what is only for this command, and returns its variables.
std::vector<std::string> TakeVariables(Arguments& arguments) {
  const auto given = arguments.All("--env");
  std::vector<std::string> entries;
  const char* kind = getenv("TERM");
  if (arguments.Has("--tty") &&
      std::ranges::none_of(given, [](auto& entry) { return entry.starts_with("TERM="); }))
    entries.push_back(std::string("TERM=") + (kind == nullptr || *kind == '\0' ? "xterm" : kind));
  if (!arguments.Has("--sandbox")) return entries;
  entries.insert(entries.end(), given.begin(), given.end());
  arguments.Erase("--env");
  return entries;
}

// A new sandbox gets the user as its own, except that root keeps the usual home for mounts.
std::string TakeUser(Arguments& arguments) {
  std::string user = arguments.Text("--user");
  if (user != "root" && !arguments.Has("--sandbox")) return "";
  arguments.Erase("--user");
  return user;
}

int Exec(const Arguments& given) {
  if (given.All("PROGRAM").empty() && !given.Has("--image") && !given.Has("--sandbox"))
    throw UsageError("PROGRAM is missing.");
  Arguments arguments = given;
  const std::string user = TakeUser(arguments);
  const std::vector<std::string> variables = TakeVariables(arguments);
  SandboxChoice choice(arguments);
  const double timeout = arguments.Seconds("--timeout");
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);

  auto request = sandbox.execRequest();
  auto command = request.initCommand();
  const auto words = arguments.All("PROGRAM");
  auto argv = command.initArgv(words.size());
  for (size_t i = 0; i < words.size(); ++i) argv.set(i, AsData(words[i]));
  command.setCwd(AsData(arguments.Text("--cwd")));
  command.setUser(user);
  ReadVariables(variables, command.initEnv(variables.size()));
  command.setTimeoutSeconds(timeout);
  command.setStdin(arguments.Has("--interactive"));
  if (arguments.Has("--tty")) MeasureTerminal(command.initTerminal());

  // Never destroyed: its threads may be blocked on its buffers until the process exits.
  return (new Execution(connection, sandbox, arguments.json()))->Run(std::move(request));
}

constexpr Option kExecOptions[] = {
    {"PROGRAM", "", "", Option::kRest},
    kSandboxOrSpec,
    {"-i,--interactive", "", "Pass standard input on (default: /dev/null)"},
    {"-t,--tty", "", "Give the program a terminal; -it for a shell or an editor"},
    {"--cwd", "DIR", "Start here (default: the working directory)"},
    {"--timeout", "SECONDS", "End the program and its descendants after this long"},
};

}  // namespace

constexpr Command kExec{
    .name = "exec",
    .usage = "[-s NAME | SPEC] [OPTIONS] [-- PROGRAM [ARG...]]",
    .summary = "Run a program in a sandbox",
    .details =
        "There is no shell, and bytes pass untouched. The exit status is the program's; 124 after\n"
        "a time-out, 125 if the node failed, 126 or 127 if the program could not be run.\n"
        "Without PROGRAM, it runs the image's entry point and command. With -s, --user and --env\n"
        "apply to this program.",
    .example =
        "splox-node exec --memory 256M -- python3 -c 'print(6 * 7)'\n"
        "splox-node exec -s dev -it -- bash\n"
        "tar -c src | splox-node exec -s dev -i -- tar -x",
    .groups = {{"Options", kExecOptions}, kSpecGroup},
    .run = Exec,
    .failure_status = 125,
};

}  // namespace splox::cli
