#include "supervisor/servers/process_server.h"

#include <csignal>

#include "jail/host/command.h"
#include "jail/host/pipe_reader.h"
#include "rpc/cancellation.h"
#include "supervisor/names.h"
#include "supervisor/sandboxes/environment.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

using Kind = jail::Outcome::Kind;

constexpr size_t kMostCommandBytes = 2 << 20;

const std::map<Kind, rpc::Exit::Kind> kExitKinds = {
    {Kind::kExited, rpc::Exit::Kind::EXITED},
    {Kind::kSignaled, rpc::Exit::Kind::SIGNALED},
    {Kind::kTimeout, rpc::Exit::Kind::TIMEOUT},
    {Kind::kOutOfMemory, rpc::Exit::Kind::OOM},
    {Kind::kNotStarted, rpc::Exit::Kind::NOT_STARTED}};

jail::Exec ReadCommand(Sandbox& sandbox, rpc::Command::Reader command) {
  if (command.totalSize().wordCount * sizeof(capnp::word) > kMostCommandBytes) {
    Fail("a command's arguments and variables are at most 2 MiB together");
  }
  const std::string user = FromWire(command.getUser());
  if (!user.empty() && user != "user" && user != "root") {
    Fail("a command runs as \"user\" or \"root\", not " + Quoted(user));
  }
  const Variables variables = ReadVariables(command.getEnv());
  if (const auto problem = FindProblem(variables)) Fail(*problem);
  jail::Exec exec = sandbox.PrepareCommand(user == "root", FromWire(command.getCwd()), variables);
  if (command.getArgv().size() == 0) Fail("a command needs a program");
  for (const auto argument : command.getArgv()) exec.add_argv(FromWire(argument));
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (has_nul(exec.cwd()) || std::ranges::any_of(exec.argv(), has_nul)) {
    Fail("a command's arguments and directory cannot hold a NUL");
  }
  return exec;
}

class StdinServer final : public rpc::ByteSink::Server {
 public:
  StdinServer(EventLoop& loop, Fd pipe)
      : pipe_(loop.io().lowLevelProvider->wrapOutputFd(std::move(pipe))) {}

 protected:
  kj::Promise<void> write(WriteContext context) override {
    rpc::AllowCancellation(context);
    if (pipe_.get() == nullptr) Fail("standard input has been ended");
    const auto bytes = context.getParams().getBytes();
    return pipe_->write(bytes.begin(), bytes.size());
  }

  kj::Promise<void> end(EndContext) override {
    pipe_ = nullptr;
    return kj::READY_NOW;
  }

 private:
  kj::Own<kj::AsyncOutputStream> pipe_;
};

// Reads the pipe only as fast as the sink takes it.
class OutputPump {
 public:
  OutputPump(EventLoop& loop, Fd pipe, rpc::ByteSink::Client sink)
      : pipe_(loop, std::move(pipe)), sink_(kj::mv(sink)) {}

  jail::PipeReader& pipe() { return pipe_; }

  // Ends with what the pipe held when the command ended, whatever background processes add.
  Task<void> Pump(kj::ForkedPromise<void>& command_ended) {
    auto counted = command_ended.addBranch().then([this] { left_ = pipe_.Available(); }).fork();
    while (left_ != 0) {
      const size_t size = std::min(pipe_.Available(), left_.value_or(SIZE_MAX));
      if (size > 0) {
        co_await Send(size);
      } else if (left_) {
        break;
      } else {
        co_await pipe_.WhenReadable().exclusiveJoin(counted.addBranch());
      }
    }
  }

 private:
  kj::Promise<void> Send(size_t size) {
    auto request = sink_.writeRequest(capnp::MessageSize{size / sizeof(capnp::word) + 8, 0});
    auto bytes = request.initBytes(size).asChars();
    if (const size_t count = pipe_.Read(std::span(bytes.begin(), size)); count < size) {
      auto shorter = request.disownBytes();
      shorter.truncate(count);
      request.adoptBytes(kj::mv(shorter));
    }
    if (left_) *left_ -= size;
    return request.send();
  }

  jail::PipeReader pipe_;
  rpc::ByteSink::Client sink_;
  std::optional<size_t> left_;
};

class ProcessServer final : public rpc::Process::Server {
 public:
  ProcessServer(std::shared_ptr<Sandbox> sandbox, rpc::Sandbox::ExecParams::Reader params, Fd input)
      : sandbox_(std::move(sandbox)) {
    jail::Jail& jail = sandbox_->jail();
    jail::Exec exec = ReadCommand(*sandbox_, params.getCommand());
    std::vector<Fd> attached;
    exec.set_has_stdin(input.get() >= 0);
    if (exec.has_stdin()) attached.push_back(std::move(input));
    rpc::ByteSink::Client sinks[] = {params.getStdout(), params.getStderr()};
    for (auto& sink : sinks) {
      Pipe pipe = MakePipe();
      pumps_.emplace_back(jail.loop(), std::move(pipe.read), sink);
      attached.push_back(std::move(pipe.write));
    }
    exec.set_descriptors(attached.size());
    for (OutputPump& pump : pumps_) attached.push_back(pump.pipe().Duplicate());
    command_.emplace(jail, std::move(exec), std::move(attached));
    finished_ = Attend(params.getCommand().getTimeoutSeconds()).Promise().fork();
  }

 protected:
  kj::Promise<void> wait(WaitContext context) override { return Wait(context); }
  Task<void> Wait(WaitContext context) {
    rpc::AllowCancellation(context);
    co_await finished_.addBranch();
    if (outcome_.kind == Kind::kLost) Fail(outcome_.message);
    auto exit = context.getResults().initExit();
    exit.setKind(kExitKinds.at(outcome_.kind));
    exit.setCode(outcome_.code);
    exit.setMessage(AsText(ValidText(outcome_.message)));
  }

  kj::Promise<void> signal(SignalContext context) override {
    const int number = context.getParams().getNumber();
    if (number < 1 || number >= NSIG) Fail("there is no signal " + std::to_string(number));
    if (command_) command_->Signal(number);
    return kj::READY_NOW;
  }

 private:
  Task<void> Attend(double timeout_seconds) {
    KJ_DEFER(pumps_.clear(); command_.reset());
    auto ended = command_->Wait(timeout_seconds)
                     .Promise()
                     .then([this](jail::Outcome outcome) { outcome_ = std::move(outcome); })
                     .fork();
    auto out = pumps_.front().Pump(ended).Promise().fork();
    auto err = pumps_.back().Pump(ended).Promise().fork();
    co_await out.addBranch().exclusiveJoin(
        err.addBranch());  // So that either failure counts at once.
    co_await out.addBranch();
    co_await err.addBranch();
  }

  std::shared_ptr<Sandbox> sandbox_;
  std::list<OutputPump> pumps_;
  std::optional<jail::Command> command_;
  jail::Outcome outcome_{};
  kj::ForkedPromise<void> finished_ = nullptr;
};

}  // namespace

void StartProcess(std::shared_ptr<Sandbox> sandbox, rpc::Sandbox::ExecParams::Reader params,
                  rpc::Sandbox::ExecResults::Builder results) {
  Pipe input;
  if (params.getCommand().getStdin()) {
    input = MakePipe();
    results.setStdin(kj::heap<StdinServer>(sandbox->jail().loop(), std::move(input.write)));
  }
  results.setProcess(kj::heap<ProcessServer>(std::move(sandbox), params, std::move(input.read)));
}

}  // namespace splox
