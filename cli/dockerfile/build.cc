#include "cli/dockerfile/build.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/descriptors.h"
#include "base/exec_prelude.h"
#include "base/parse_number.h"
#include "base/wording.h"
#include "cli/command_line.h"
#include "cli/dockerfile/stage.h"
#include "cli/failure.h"
#include "cli/images/image_reports.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace dockerfile {
namespace {

constexpr size_t kLargestDockerfile = 4 << 20;
constexpr size_t kWidestTitle = 100;
constexpr char kDefaultPath[] = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#ifdef __aarch64__
const std::string kArchitecture = "arm64";
#else
const std::string kArchitecture = "amd64";
#endif

std::string ReadBuildFile(const std::string& path) {
  const Fd file = path == "-" ? Duplicate(STDIN_FILENO)
                              : CheckFd(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path);
  std::string text = ReadInput(file, kLargestDockerfile);
  if (text.size() > kLargestDockerfile) throw std::runtime_error(path + " is larger than 4 MiB.");
  return text;
}

std::string PathOfDockerfile(const Arguments& arguments) {
  if (arguments.Has("--file")) return arguments.Text("--file");
  const std::filesystem::path context = arguments.Text("SOURCE");
  const bool has_other = !exists(context / "Dockerfile") && exists(context / "Containerfile");
  return (context / (has_other ? "Containerfile" : "Dockerfile")).lexically_normal();
}

Ignore ReadIgnore(const std::string& dockerfile, const std::filesystem::path& context) {
  for (const std::string& path :
       {dockerfile + ".dockerignore", (context / ".dockerignore").string()}) {
    if (std::filesystem::exists(path)) return Ignore(ReadBuildFile(path));
  }
  return Ignore();
}

// A value that is left out comes from our own environment, if that has it.
Variables ReadGivenArguments(const Arguments& arguments) {
  Variables given;
  for (const std::string& entry : arguments.All("--build-arg")) {
    const size_t equals = entry.find('=');
    const char* value =
        equals == std::string::npos ? getenv(entry.c_str()) : entry.c_str() + equals + 1;
    if (value != nullptr) given[entry.substr(0, equals)] = value;
  }
  return given;
}

// A process has one import, so another does this one.
void Pull(const Arguments& arguments, const std::string& image) {
  std::vector<std::string> words{"splox-node", "image", "pull"};
  for (const Option& option : CommonOptions()) {
    if (!option.value.empty() && arguments.Has(option.key()))
      words.push_back(std::string(option.key()) + "=" + arguments.Text(option.key()));
  }
  if (arguments.Has("--insecure")) words.emplace_back("--insecure");
  words.insert(words.end(), {"--", image});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  KJ_DEFER(posix_spawn_file_actions_destroy(&actions));
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  if (posix_spawn(&child, OwnExecutable().c_str(), &actions, nullptr, ExecArray(words).data(),
                  environ) != 0 ||
      Reap(child) != 0)
    throw std::runtime_error("there is no image " + Quoted(image) +
                             ", and it could not be pulled.");
}

// Builds only the stages that the wanted one needs.
class Stages {
 public:
  Stages(const Arguments& arguments, const Dockerfile& file, Builder& builder)
      : arguments_(arguments),
        file_(file),
        builder_(builder),
        given_(ReadGivenArguments(arguments)),
        unused_(given_) {
    for (const std::string side : {"BUILD", "TARGET"}) {
      globals_.insert({{side + "PLATFORM", "linux/" + kArchitecture},
                       {side + "OS", "linux"},
                       {side + "ARCH", kArchitecture},
                       {side + "VARIANT", ""}});
    }
    for (const Instruction& instruction : file_.arguments)
      Blaming(instruction, [&] { Declare(globals_, instruction, globals_); });
    for (const auto& stage : file_.stages) Blaming(stage[0], [&] { ReadFrom(stage[0]); });
    builder_.tree_of = [this](const std::string& name) {
      const auto number = ParseNumber<uint32_t>(name);
      return number && *number < current_ ? Build(*number).tree : StageOrImage(name, current_).tree;
    };
  }

  const Stage& BuildTarget() {
    const std::string target = arguments_.Text("--target");
    const size_t index = target.empty() ? names_.size() - 1 : IndexOf(target);
    if (index == names_.size())
      throw UsageError(file_.name + " has no stage " + Quoted(target) + "." +
                       Suggestion(target, names_));
    const Stage& built = Build(index);
    for (const auto& [name, value] : unused_)
      Notify("warning: no ARG uses --build-arg " + name + ".");
    return built;
  }

 private:
  // An error in a stage that another needs keeps the line of its own instruction.
  struct Blamed : std::runtime_error {
    explicit Blamed(const std::runtime_error& error) : runtime_error(error) {}
  };

  void Blaming(const Instruction& instruction, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Blamed&) {
      throw;
    } catch (...) {
      throw Blamed(file_.Blame(instruction.line));
    }
  }

  size_t IndexOf(const std::string& name) const {
    return std::ranges::find(names_, Lowercase(name)) - names_.begin();
  }

  void ReadFrom(const Instruction& from) {
    const Expander words{globals_, file_.escape};
    const std::vector<std::string> parts = words.Words(from.text);
    if (parts.size() != 1 && (parts.size() != 3 || Uppercase(parts[1]) != "AS"))
      throw std::runtime_error("FROM takes an image, and then perhaps AS and a name.");
    const std::string platform = words.Word(from.Flag("platform").value_or(""));
    if (!platform.empty() && !platform.starts_with("linux/" + kArchitecture))
      throw std::runtime_error("only the platform linux/" + kArchitecture + " is supported.");
    if (parts.size() == 3 && IndexOf(parts[2]) < names_.size())
      throw std::runtime_error("an earlier stage has that name.");
    bases_.push_back(parts[0]);
    names_.push_back(parts.size() == 3 ? Lowercase(parts[2]) : "");
  }

  // `visible` is what a default may use.
  void Declare(Variables& declared, const Instruction& instruction, Variables visible) {
    for (const std::string& word : RawWords(instruction.text, file_.escape)) {
      const std::string name = word.substr(0, word.find('='));
      unused_.erase(name);
      if (given_.contains(name)) {
        declared[name] = given_.at(name);
      } else if (name != word) {
        declared[name] = Expander{visible, file_.escape}.Word(word.substr(name.size() + 1));
      } else if (globals_.contains(name)) {
        declared[name] = globals_.at(name);
      }
      if (declared.contains(name)) visible.emplace(name, declared[name]);
    }
  }

  Stage StageOrImage(const std::string& name, size_t stages_before) {
    if (const size_t index = IndexOf(name); !name.empty() && index < stages_before)
      return Build(index);
    const auto begin = [&] {
      auto request = builder_.node.beginRequest();
      request.setImage(name);
      const auto begun = builder_.connection.Wait(request.send());
      Stage stage{begun.getTree()};
      if (begun.getConfig().size() > 0)
        stage.config = nlohmann::json::parse(AsView(begun.getConfig()));
      return stage;
    };
    try {
      return begin();
    } catch (const kj::Exception&) {
      if (arguments_.Has("--no-pull") ||
          DescribeCurrentException().find("there is no image") == std::string::npos)
        throw;
    }
    Pull(arguments_, name);
    return begin();
  }

  const Stage& Build(size_t index) {
    if (const auto built = built_.find(index); built != built_.end()) return built->second;
    const size_t outer = std::exchange(current_, index);
    const std::string outer_title = std::exchange(builder_.title, "");
    const std::vector<Instruction>& instructions = file_.stages[index];
    Stage stage;
    for (size_t i = 0; i < instructions.size(); ++i) {
      builder_.title = TitleOf(index, i);
      Blaming(instructions[i], [&] { CarryOut(stage, instructions[i]); });
      builder_.Show();
    }
    current_ = outer;
    builder_.title = outer_title;
    return built_[index] = std::move(stage);
  }

  std::string TitleOf(size_t index, size_t step) const {
    const Instruction& instruction = file_.stages[index][step];
    std::string title = "[";
    if (names_.size() > 1)
      title += (names_[index].empty() ? "stage " + std::to_string(index) : names_[index]) + " ";
    title += kj::str(step + 1, "/", file_.stages[index].size(), "] ", instruction.name, " ").cStr();
    for (const auto& [flag, value] : instruction.flags)
      title.append("--").append(flag).append(value.empty() ? "" : "=").append(value).append(" ");
    return OneLine(title + instruction.text, kWidestTitle);
  }

  void Begin(Stage& stage) {
    stage = StageOrImage(bases_[current_], current_);
    stage.has_own_command = false;
    if (!stage.config.value("OnBuild", nlohmann::json()).empty())
      throw std::runtime_error("the image has ONBUILD steps, which are not supported.");
    if (!stage.AllVariables().contains("PATH")) stage.config["Env"].push_back(kDefaultPath);
  }

  void CarryOut(Stage& stage, const Instruction& instruction) {
    const Expander words{stage.AllVariables(), file_.escape};
    const std::string& name = instruction.name;
    if (name == "FROM") return Begin(stage);
    if (name == "ARG") return Declare(stage.arguments, instruction, words.variables);
    if (name == "RUN") return Run(builder_, stage, instruction, words);
    if (name == "COPY" || name == "ADD") return Copy(builder_, stage, instruction, words);
    if (name == "WORKDIR") {
      std::string path = stage.Absolute(words.Word(instruction.text));
      if (path.size() > 1 && path.ends_with('/')) path.pop_back();
      stage.config["WorkingDir"] = path;
      return MakeDirectory(builder_, stage, path, stage.Setting("User"));
    }
    if (name != "VOLUME") return ChangeConfig(stage, instruction, words);
    for (const std::string& word :
         instruction.JsonWords().value_or(RawWords(instruction.text, file_.escape))) {
      stage.config["Volumes"][words.Word(word)] = nlohmann::json::object();
      MakeDirectory(builder_, stage, stage.Absolute(words.Word(word)), "");
    }
  }

  const Arguments& arguments_;
  const Dockerfile& file_;
  Builder& builder_;
  const Variables given_;
  Variables unused_, globals_;
  std::vector<std::string> names_, bases_;  // For each stage.
  std::map<size_t, Stage> built_;
  size_t current_ = 0;
};

}  // namespace

std::string Builder::Find(const std::string& tree, const std::string& key) {
  std::string found;
  if (uses_cache) {
    auto request = node.findRequest();
    request.setTree(tree);
    request.setKey(AsText(key));
    found = connection.Wait(request.send()).getTree();
  }
  Show(!found.empty());
  return found;
}

void Builder::Show(bool is_cached) {
  if (!title.empty())
    WriteOutput(STDERR_FILENO, std::exchange(title, "") + (is_cached ? " (cached)\n" : "\n"));
}

}  // namespace dockerfile

int BuildDockerfile(const Arguments& arguments) {
  using namespace dockerfile;
  if (arguments.Has("--mirror"))
    throw UsageError("--mirror is for a recipe, and SOURCE is a directory.");
  const std::filesystem::path context = std::filesystem::canonical(arguments.Text("SOURCE"));
  const std::string path = PathOfDockerfile(arguments);
  const Dockerfile file =
      Dockerfile::Parse(path == "-" ? "standard input" : path, ReadBuildFile(path));
  capnp::MallocMessageBuilder spec;
  ReadSpec(arguments, spec.initRoot<rpc::SandboxSpec>());

  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().buildImageRequest();
  request.setName(arguments.Has("--name") ? arguments.Text("--name") : context.filename().string());
  request.setSpec(spec.getRoot<rpc::SandboxSpec>());
  Builder builder{connection, connection.Wait(request.send()).getBuild(), context,
                  ReadIgnore(path, context), !arguments.Has("--no-cache")};
  Stages stages(arguments, file, builder);
  const Stage& built = stages.BuildTarget();

  auto finish = builder.node.finishRequest();
  finish.setTree(built.tree);
  finish.setConfig(built.config.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  finish.setSource(path == "-" ? "a Dockerfile" : Absolute(path).string());
  auto job = connection.Wait(finish.send()).getJob();
  const auto kept = connection.Wait(job.keepRequest().send());
  for (const auto warning : kept.getWarnings()) Notify("warning: " + std::string(warning));
  Print(ReportImage(kept.getImage(), arguments.json()));
  return 0;
}

}  // namespace splox::cli
