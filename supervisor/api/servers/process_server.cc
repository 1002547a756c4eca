#include "supervisor/api/servers/process_server.h"

#include <climits>
#include <csignal>
#include <list>

#include "base/wording.h"
#include "jail/host/command.h"
#include "jail/protocol/tree/records.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/byte_streams.h"

namespace splox {
namespace {

using Kind = jail::Outcome::Kind;

constexpr size_t kMostCommandBytes = 2 << 20;

const std::map<Kind, rpc::Exit::Kind> kExitKinds = {
    {Kind::kExited, rpc::Exit::Kind::EXITED},
    {Kind::kAnswered, rpc::Exit::Kind::EXITED},
    {Kind::kSignaled, rpc::Exit::Kind::SIGNALED},
    {Kind::kTimeout, rpc::Exit::Kind::TIMEOUT},
    {Kind::kOutOfMemory, rpc::Exit::Kind::OOM},
    {Kind::kNotStarted, rpc::Exit::Kind::NOT_STARTED}};

// Has a worker's file tool act as `user`. Returns the value of its argument "user", as JSON.
std::string ActAs(capnp::Text::Reader user, Sandbox& sandbox, jail::ToolCall& call) {
  call.set_account(sandbox.environment().AccountFor(FromWire(user)));
  return EncodeJsonString(user == "root" ? "root" : "user");
}

jail::TerminalSize ReadSize(rpc::TerminalSize::Reader wire) {
  jail::TerminalSize size;
  size.set_rows(wire.getRows());
  size.set_columns(wire.getColumns());
  return size;
}

jail::Exec ReadCommand(Sandbox& sandbox, const images::Image& image, rpc::Command::Reader command) {
  if (command.totalSize().wordCount * sizeof(capnp::word) > kMostCommandBytes) {
    Fail("a command's arguments and variables are at most 2 MiB together");
  }
  const Variables variables = ReadVariables(command.getEnv());
  if (const auto problem = FindProblem(variables)) Fail(*problem);
  jail::Exec exec =
      sandbox.environment().PrepareCommand(FromWire(command.getUser()), FromWire(command.getCwd()),
                                           variables, command.hasTerminal() && command.getStdin());
  exec.set_has_stdin(command.getStdin());
  exec.set_reports_pid(command.getWantsPid());
  if (command.hasTerminal()) *exec.mutable_terminal() = ReadSize(command.getTerminal());
  exec.set_relays_pipes(true);
  for (const auto argument : command.getArgv()) exec.add_argv(FromWire(argument));
  if (exec.argv_size() == 0) *exec.mutable_argv() = image.command();
  if (exec.argv_size() == 0) Fail("a command needs a program, since the image names none");
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (has_nul(exec.cwd()) || std::ranges::any_of(exec.argv(), has_nul)) {
    Fail("a command's arguments and directory cannot hold a NUL");
  }
  return exec;
}

// `name` is for copy_in only.
jail::ToolCall ReadCopy(Sandbox& sandbox, const char* tool, capnp::Data::Reader path,
                        capnp::Data::Reader name, capnp::Text::Reader user) {
  const auto list = [](capnp::Data::Reader bytes) {
    if (bytes.size() >= PATH_MAX || std::ranges::count(bytes, 0) > 0) {
      Fail("a path is shorter than 4096 bytes, and holds no NUL");
    }
    std::string text;
    for (const int byte : bytes) text += (text.empty() ? "" : ",") + std::to_string(byte);
    return "[" + text + "]";
  };
  if (tree::NameOfCopy(FromWire(name)) != FromWire(name)) Fail("a name is one part of a path");
  jail::ToolCall call;
  call.set_name(tool);
  call.set_arguments(ObjectText(
      {{"path", list(path)}, {"name", list(name)}, {"user", ActAs(user, sandbox, call)}}));
  return call;
}

class ProcessServer final : public Audited<rpc::Process> {
 public:
  ProcessServer(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                ScratchJail::Ptr copy = nullptr)
      : Audited(node, std::move(client), sandbox.get()),
        sandbox_(std::move(sandbox)),
        copy_(std::move(copy)) {}

  void RecordCopy(std::string_view action, capnp::Data::Reader path) {
    Entry(action).Add("path", FromWire(path)).WriteTo(node_.audit);
  }

  void RecordFileUse(rpc::FileRequest::Reader request) {
    const auto kinds = capnp::Schema::from<rpc::FileRequest::Kind>().getEnumerants();
    const auto kind = static_cast<size_t>(request.getKind());
    if (kind >= kinds.size()) Fail("this node knows no such use of a file");
    Entry("useFile")
        .Add("kind", kinds[kind].getProto().getName().cStr())
        .Add("path", FromWire(request.getPath()))
        .WriteTo(node_.audit);
  }

  // Each of these adds a pipe to the descriptors that the worker gets.
  rpc::ByteSink::Client AddInput(Fd confirmation = {}) {
    Pipe pipe = MakePipe();
    attached_.push_back(std::move(pipe.read));
    return ServeInput(sandbox_->jail().loop(), std::move(pipe.write), std::move(confirmation));
  }
  void Attach(Fd fd) { attached_.push_back(std::move(fd)); }
  void AddOutput(rpc::ByteSink::Client sink) {
    Pipe pipe = MakePipe();
    attached_.push_back(std::move(pipe.write));
    pumps_.emplace_back(node_.loop, std::move(pipe.read), kj::mv(sink));
  }

  void Start(jail::Exec exec, double timeout_seconds) {
    std::string argv;
    for (const std::string& word : exec.argv())
      argv += (argv.empty() ? "" : ",") + EncodeJsonString(word);
    Entry("exec")
        .Add("user",
             exec.account().empty() ? sandbox_->spec().login.Or(exec.root()).name : exec.account())
        .AddJsonAsText("argv", "[" + argv + "]")
        .WriteTo(node_.audit);
    exec.set_descriptors(attached_.size());
    for (OutputPump& pump : pumps_) attached_.push_back(pump.pipe().Duplicate());
    const bool reports_pid = exec.reports_pid();
    command_.emplace(sandbox_->jail(), std::move(exec), std::move(attached_));
    if (reports_pid) {
      auto told = kj::newPromiseAndFulfiller<int>();
      pid_.emplace(told.promise.catch_([](kj::Exception&&) { return 0; }).fork());
      const auto tell = std::make_shared<decltype(told.fulfiller)>(kj::mv(told.fulfiller));
      command_->on_started = [tell](int pid) { (*tell)->fulfill(kj::mv(pid)); };
    }
    finished_ = Attend(timeout_seconds).Promise().fork();
  }
  void Start(jail::ToolCall call) {
    is_copy_ = true;
    command_.emplace(copy_ ? copy_->jail() : sandbox_->jail(), std::move(call),
                     std::move(attached_));
    finished_ = Attend(0).Promise().fork();
  }

 protected:
  kj::Promise<void> wait(WaitContext context) override { return Wait(context); }
  Task<void> Wait(WaitContext context) {
    rpc::AllowCancellation(context);
    co_await finished_.addBranch();
    if (outcome_.answer.has_failure()) Fail(ValidText(outcome_.answer.failure()));
    if (outcome_.kind == Kind::kLost || (is_copy_ && !outcome_.answer.has_result())) {
      Fail(ValidText(outcome_.message));
    }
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

  kj::Promise<void> resize(ResizeContext context) override {
    if (command_) command_->Resize(ReadSize(context.getParams().getSize()));
    return kj::READY_NOW;
  }

  kj::Promise<void> pid(PidContext context) override {
    rpc::AllowCancellation(context);
    if (!pid_) return kj::READY_NOW;
    return pid_->addBranch().then([context](int pid) mutable { context.getResults().setPid(pid); });
  }

 private:
  Task<void> Attend(double timeout_seconds) {
    auto in_use = sandbox_->Hold();
    KJ_DEFER(pumps_.clear(); command_.reset(); copy_ = nullptr);
    auto ended = command_->Wait(timeout_seconds)
                     .Promise()
                     .then([this](jail::Outcome outcome) {
                       outcome_ = std::move(outcome);
                       for (OutputPump& pump : pumps_)
                         pump.reads_to_the_end = outcome_.closes_output;
                     })
                     .fork();
    kj::Vector<kj::ForkedPromise<void>> pumping(pumps_.size());
    kj::Promise<void> first = ended.addBranch();
    for (OutputPump& pump : pumps_) {
      first = first.exclusiveJoin(pumping.add(pump.Pump(ended).Promise().fork()).addBranch());
    }
    co_await first;  // The failure of any sink ends the wait at once.
    for (auto& each : pumping) co_await each.addBranch();
    if (!is_copy_) outcome_.message = command_->MessageGiven(pumps_.back().pipe().tail());
  }

  std::shared_ptr<Sandbox> sandbox_;
  ScratchJail::Ptr copy_;  // Shows a copy of the sandbox's disk, if the work is done there.
  std::vector<Fd> attached_;
  bool is_copy_ = false;
  std::list<OutputPump> pumps_;
  std::optional<jail::Command> command_;
  jail::Outcome outcome_{};
  std::optional<kj::ForkedPromise<int>> pid_;
  kj::ForkedPromise<void> finished_ = nullptr;
};

}  // namespace

void StartProcess(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  rpc::Sandbox::ExecParams::Reader params,
                  rpc::Sandbox::ExecResults::Builder results) {
  jail::Exec exec =
      ReadCommand(*sandbox, node.images.Get(sandbox->spec().image_id), params.getCommand());
  auto process = kj::heap<ProcessServer>(node, std::move(client), std::move(sandbox));
  if (exec.has_stdin()) results.setStdin(process->AddInput());
  process->AddOutput(params.getStdout());
  process->AddOutput(params.getStderr());
  process->Start(std::move(exec), params.getCommand().getTimeoutSeconds());
  results.setProcess(kj::mv(process));
}

void StartCopyIn(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                 rpc::Sandbox::CopyInParams::Reader params,
                 rpc::Sandbox::CopyInResults::Builder results) {
  auto process = kj::heap<ProcessServer>(node, std::move(client), sandbox);
  process->RecordCopy("copyIn", params.getPath());
  results.setTree(process->AddInput());
  process->Start(
      ReadCopy(*sandbox, "copy_in", params.getPath(), params.getName(), params.getUser()));
  results.setProcess(kj::mv(process));
}

void StartCopyOut(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  ScratchJail::Ptr copy, rpc::Sandbox::CopyOutParams::Reader params,
                  rpc::Sandbox::CopyOutResults::Builder results) {
  auto process = kj::heap<ProcessServer>(node, std::move(client), sandbox, std::move(copy));
  process->RecordCopy("copyOut", params.getPath());
  process->AddOutput(params.getTree());
  process->Start(ReadCopy(*sandbox, "copy_out", params.getPath(), {}, params.getUser()));
  results.setProcess(kj::mv(process));
}

void StartFileUse(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  rpc::Sandbox::UseFileParams::Reader params,
                  rpc::Sandbox::UseFileResults::Builder results) {
  const rpc::FileRequest::Reader request = params.getRequest();
  if (request.getPath().size() >= PATH_MAX || request.getDestination().size() >= PATH_MAX) {
    Fail("a path is shorter than 4096 bytes");
  }
  std::string metadata = "{}";
  for (const auto& [key, value] : ReadLabels(request.getMetadata())) {
    metadata = WithMember(std::move(metadata), key, EncodeJsonString(value));
  }
  jail::ToolCall call;
  call.set_name("use_file");
  call.set_arguments(
      ObjectText({{"kind", std::to_string(static_cast<int>(request.getKind()))},
                  {"path", EncodeJsonString(FromWire(request.getPath()))},
                  {"destination", EncodeJsonString(FromWire(request.getDestination()))},
                  {"depth", std::to_string(request.getDepth())},
                  {"metadata", metadata},
                  {"user", ActAs(request.getUser(), *sandbox, call)}}));
  for (std::string& entry : sandbox->environment().Entries(FromWire(request.getUser())))
    call.add_env(std::move(entry));
  auto process = kj::heap<ProcessServer>(node, std::move(client), std::move(sandbox));
  process->RecordFileUse(request);
  Pipe confirmation = MakePipe();  // Tells the worker that the input is whole, and was not cut.
  results.setInput(process->AddInput(std::move(confirmation.write)));
  process->AddOutput(params.getOutput());
  process->Attach(std::move(confirmation.read));
  process->Start(std::move(call));
  results.setProcess(kj::mv(process));
}

}  // namespace splox
