#include "guest/tools/call.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "guest/init/capture.h"
#include "guest/init/children.h"
#include "guest/init/output_feed.h"
#include "guest/init/output_pipe.h"
#include "guest/init/spawn.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr size_t kMostOutputBytes = 16 << 20;
constexpr size_t kKeptErrorBytes = 8 << 10;

void ReplaceNuls(Result& value) {
  if (value.is_structured()) {
    for (Result& part : value) ReplaceNuls(part);
  } else if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    text = WithoutNuls(text);
  }
}

}  // namespace

Call::Call(const ToolCall& request, std::vector<Fd> attached, int supervisor, int children)
    : attached(std::move(attached)),
      request_(request),
      arguments_(nlohmann::json::parse(request.arguments())),
      supervisor_(supervisor),
      children_(children) {}

std::string Call::Path(const char* argument) const {
  const std::string path = (*this)[argument];
  if (path.find('\0') == std::string::npos) return OwnLogin().Absolute(path);
  throw InvalidArguments{std::string("\"") + argument + "\" holds a NUL, which no path can."};
}

Finished Call::Run(const Program& program) {
  Exec exec;
  exec.mutable_argv()->Add(program.argv.begin(), program.argv.end());
  for (const std::string& argument : program.argv) {
    if (argument.find('\0') != std::string::npos)
      throw InvalidArguments{"an argument holds a NUL."};
  }
  *exec.mutable_env() = request_.env();
  for (const std::string& entry : program.env) SetVariable(exec, entry);
  exec.set_root(as_root());
  exec.set_account(request_.account());
  exec.set_cwd(OwnLogin().Absolute(program.cwd));

  const Fd input = MakeMemoryFile("stdin", program.input);
  const Pipe out = MakeOutputPipe(), err = MakeOutputPipe();
  std::vector<int> fds{input, out.write, err.write};
  fds.insert(fds.end(), program.more_fds.begin(), program.more_fds.end());
  const pid_t pid = SpawnOrFail(exec, std::move(fds));

  Finished finished{};
  Capture errors(kKeptErrorBytes);
  std::optional<int> status;
  try {
    for (;;) {
      pollfd events[] = {
          {out.read, POLLIN}, {err.read, POLLIN}, {children_, POLLIN}, {supervisor_, POLLIN}};
      if (poll(events, std::size(events), status ? 0 : -1) < 0) continue;
      if (events[3].revents != 0) GiveUp();
      if (events[1].revents != 0) ReadInto(errors, err.read);
      char buffer[64 * 1024];
      const ssize_t count = read(out.read, buffer, sizeof buffer);
      if (count <= 0 && status) break;
      if (count > 0 && !program.on_output) finished.out.append(buffer, count);
      if (finished.out.size() > kMostOutputBytes)
        Fail(program.argv[0] + " printed more than 16 MiB");
      if (count > 0 && program.on_output &&
          !program.on_output({buffer, static_cast<size_t>(count)})) {
        KillDescendants();
        break;
      }
      if (events[2].revents != 0 && !status) status = ReapChildren(children_, pid).status;
    }
  } catch (...) {
    KillDescendants();
    throw;
  }
  ReadRestInto(errors, err.read);
  finished.code = ShellStatus(status.value_or(SIGKILL));
  finished.err = errors.Finish().text;
  return finished;
}

void Call::Await(int fd, short events) {
  pollfd ready[] = {{fd, events}, {supervisor_, POLLIN}};
  while (poll(ready, std::size(ready), -1) < 0) continue;
  if (ready[1].revents != 0) GiveUp();
}

void Call::Report(OutputReport output) const { SendOutput(supervisor_, std::move(output)); }

void Call::GiveUp() {
  KillDescendants();
  _exit(0);
}

ToolAnswer AnswerWith(const std::function<Result()>& tool) {
  ToolAnswer answer;
  try {
    Result result = tool();
    ReplaceNuls(result);
    answer.set_result(exact::DumpJson(result));
  } catch (const InvalidArguments& refusal) {
    answer.set_invalid_arguments(WithoutNuls(refusal.message));
  } catch (...) {
    answer.set_failure(WithoutNuls(CurrentFailure()));
  }
  return answer;
}

}  // namespace splox::jail
