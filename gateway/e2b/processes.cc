#include "gateway/e2b/processes.h"

#include <csignal>

#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

std::string EventFrame(const char* kind, const Json& event) {
  return Frame({{"event", {{kind, event}}}});
}

void WriteSize(const Json& pty, rpc::TerminalSize::Builder size) {
  const auto read = [&](const char* key) {
    return static_cast<uint16_t>(
        std::min<double>(OptionalNumber(Member(pty, "size"), key), UINT16_MAX));
  };
  size.setRows(read("rows"));
  size.setColumns(read("cols"));
}

std::string EndFrames(rpc::Exit::Reader exit) {
  using Kind = rpc::Exit::Kind;
  const std::string message = exit.getMessage();
  if (exit.getKind() == Kind::TIMEOUT) return LastFrame(HttpError(504, message));
  if (exit.getKind() == Kind::NOT_STARTED) return LastFrame(HttpError(400, message));
  const bool exited = exit.getKind() == Kind::EXITED;
  std::string status = exited ? "exit status " + std::to_string(exit.getCode())
                              : std::string("signal: ") + strsignal(exit.getCode() - 128);
  Json end{{"exitCode", exited ? exit.getCode() : -1}, {"exited", exited}, {"status", status}};
  if (exit.getCode() != 0) end["error"] = message.empty() ? status : status + ": " + message;
  return EventFrame("end", end) + LastFrame();
}

}  // namespace

class Process : public std::enable_shared_from_this<Process> {
 public:
  explicit Process(const Json& request)
      : config(Member(request, "process")), tag(OptionalText(request, "tag")) {}
  ~Process() noexcept = default;

  void Start(ConnectCall& call) {
    request_bytes_ = call.exchange.connection().TakeHeldBytes();
    auto request = call.box->sandbox.execRequest();
    WriteCommand(call, request.initCommand());
    auto out = Output(request.getCommand().hasTerminal() ? "pty" : "stdout"),
         err = Output("stderr");
    request.setStdout(out);
    request.setStderr(err);
    auto started = request.send();
    handle = started.getProcess();
    if (has_input) input = started.getStdin();
    pid = handle.pidRequest().send().then([](auto told) { return told.getPid(); }).fork();
    ended_ =
        handle.waitRequest()
            .send()
            .then([](auto waited) { return EndFrames(waited.getExit()); },
                  [](kj::Exception&& failure) {
                    return LastFrame(HttpError(502, ReasonOf(failure)));
                  })
            .then([this, out, err](std::string frames) mutable {
              return Drain(out).then([err]() mutable { return Drain(err); }).then([this, frames] {
                End(frames);
              });
            })
            .fork();
  }

  // The returned feed gets the process's events from now on.
  std::shared_ptr<Feed> Subscribe() {
    std::erase_if(feeds_, [](auto& feed) { return feed->is_over(); });
    return feeds_.emplace_back(std::make_shared<Feed>());
  }

  kj::Promise<void> WhenEnded() { return ended_.addBranch(); }

  const Json config;
  const std::string tag;
  bool has_input = false;
  rpc::Process::Client handle = nullptr;
  rpc::ByteSink::Client input = nullptr;
  kj::ForkedPromise<int> pid = nullptr;

 private:
  void WriteCommand(const ConnectCall& call, rpc::Command::Builder command) {
    const Json& args = Member(config, "args");
    auto argv = command.initArgv(1 + args.size());
    argv.set(0, AsData(OptionalText(config, "cmd")));
    for (size_t i = 0; i < args.size(); ++i)
      argv.set(i + 1, AsData(args.at(i).get_ref<const std::string&>()));
    call.box->WriteVariables(OptionalTexts(config, "envs"), command);
    command.setCwd(AsData(OptionalText(config, "cwd")));
    command.setUser(AsText(call.user));
    command.setTimeoutSeconds(call.timeout_seconds);
    command.setWantsPid(true);
    if (call.request.contains("pty")) WriteSize(call.request["pty"], command.initTerminal());
    has_input = command.hasTerminal() || Member(call.request, "stdin") != false;
    command.setStdin(has_input);
  }

  // The process waits for its slowest reader.
  rpc::ByteSink::Client Output(const char* stream) {
    return SinkThat([weak = weak_from_this(), stream](std::string_view bytes) {
      const auto self = weak.lock();
      if (!self || self->feeds_.empty()) return kj::Promise<void>(kj::READY_NOW);
      const std::string frame = EventFrame("data", {{stream, ToBase64(bytes)}});
      kj::Vector<kj::Promise<void>> pushed;
      for (const auto& feed : self->feeds_) pushed.add(feed->Push(frame));
      return kj::joinPromises(pushed.releaseAsArray());
    });
  }

  void End(const std::string& frames) {
    for (const auto& feed : std::exchange(feeds_, {})) {
      static_cast<void>(feed->Push(frames));
      feed->Close();
    }
  }

  std::shared_ptr<void> request_bytes_;  // Counts `config` and `tag` against the tenant.
  std::vector<std::shared_ptr<Feed>> feeds_;
  kj::ForkedPromise<void> ended_ = nullptr;
};

namespace {

asio::awaitable<Json> Follow(Exchange& exchange, int pid, std::shared_ptr<Feed> feed) {
  KJ_DEFER(feed->Abandon());
  const std::string first = EventFrame("start", {{"pid", pid}});
  if (pid != 0) co_await exchange.Send(first);
  co_await exchange.Relay(*feed, EventFrame("keepalive", Json::object()));
  co_return nullptr;
}

asio::awaitable<Json> Start(ConnectCall& call) {
  const auto process = std::make_shared<Process>(call.request);
  const auto feed = process->Subscribe();
  process->Start(call);
  const int pid = co_await rpc::Await(process->pid.addBranch());
  call.box->processes[pid] = process;
  auto forget = [box = call.box, pid, process] {
    const auto found = box->processes.find(pid);
    if (found != box->processes.end() && found->second == process) box->processes.erase(found);
  };
  process->WhenEnded().then(kj::mv(forget)).detach([](kj::Exception&&) {});
  co_return co_await Follow(call.exchange, pid, feed);
}

std::pair<int, std::shared_ptr<Process>> Selected(const ConnectCall& call) {
  const Json& selector = Member(call.request, "process");
  for (const auto& [pid, process] : call.box->processes) {
    if (Member(selector, "pid") == pid ||
        (!process->tag.empty() && Member(selector, "tag") == process->tag))
      return {pid, process};
  }
  throw HttpError(404, "the sandbox has no such command in progress.");
}

Json ListProcesses(const TrackedSandbox& box) {
  Json all = Json::array();
  for (const auto& [pid, process] : box.processes) {
    all.push_back({{"pid", pid}, {"config", process->config}});
    if (!process->tag.empty()) all.back()["tag"] = process->tag;
  }
  return {{"processes", std::move(all)}};
}

kj::Promise<void> Steer(const ConnectCall& call, Process& process) {
  if (call.method == "Update") {
    auto request = process.handle.resizeRequest();
    WriteSize(Member(call.request, "pty"), request.initSize());
    return request.send().ignoreResult();
  }
  if (call.method == "SendSignal") {
    const Json& given = Member(call.request, "signal");
    const int number = given == "SIGNAL_SIGKILL" || given == SIGKILL ? SIGKILL : SIGTERM;
    auto request = process.handle.signalRequest();
    request.setNumber(number);
    return request.send().ignoreResult();
  }
  if (!process.has_input)
    throw HttpError(400, "the command has no open input. Start it with stdin: true.");
  if (call.method == "CloseStdin") {
    process.has_input = false;
    return Drain(process.input);
  }
  const Json& given = Member(call.request, "input");
  return Write(process.input,
               FromBase64(OptionalText(given, given.contains("pty") ? "pty" : "stdin")));
}

}  // namespace

asio::awaitable<Json> AnswerProcessCall(ConnectCall& call) {
  constexpr std::string_view kSteering[] = {"Update", "SendSignal", "SendInput", "CloseStdin"};
  if (call.method == "Start") co_return co_await Start(call);
  if (call.method == "List") co_return ListProcesses(*call.box);
  if (call.method != "Connect" && std::ranges::count(kSteering, call.method) == 0) {
    throw HttpError(501, "this node has no such call for processes.");
  }
  const auto selected = Selected(call);
  if (call.method == "Connect")
    co_return co_await Follow(call.exchange, selected.first, selected.second->Subscribe());
  co_await call.exchange.Await(Steer(call, *selected.second));
  co_return Json::object();
}

}  // namespace splox::gateway::e2b
