// The instruction RUN, and the download for ADD. Each works in a sandbox of its own.
#include <unistd.h>

#include "base/ascii.h"
#include "base/split.h"
#include "base/wording.h"
#include "cli/dockerfile/stage.h"
#include "cli/sandboxes/choice.h"
#include "cli/streams/relay.h"

namespace splox::cli::dockerfile {
namespace {

constexpr char kScriptPlace[] = "/dev/shm/heredoc";
constexpr size_t kBytesOfADigest = 128;

// Prints the digest of what it has saved.
constexpr char kDownload[] = R"(import hashlib, os, shutil, sys, urllib.parse, urllib.request
name = os.path.basename(urllib.parse.unquote(urllib.parse.urlsplit(sys.argv[1]).path)) or "download"
os.mkdir("/download")
os.umask(0o077)
try:
    with urllib.request.urlopen(sys.argv[1], timeout=300) as got, open("/download/" + name, "w+b") as file:
        shutil.copyfileobj(got, file)
        if got.length:
            sys.exit("the download was cut short")
        file.seek(0)
        print("sha256:" + hashlib.file_digest(file, "sha256").hexdigest())
except OSError as error:
    sys.exit(str(error))
)";

struct Cache {
  std::string id, target;
  bool writable = true;
  std::string owner, mode;  // Empty unless they are given.
};

Cache ReadCache(const Stage& stage, const std::string& text) {
  std::map<std::string, std::string> options;
  for (const std::string& option : SplitWords(text, ",")) {
    const size_t equals = std::min(option.find('='), option.size());
    options[option.substr(0, equals)] = option.substr(std::min(equals + 1, option.size()));
  }
  const auto take = [&](const char* key) {
    const auto node = options.extract(key);
    return node ? std::optional(node.mapped()) : std::nullopt;
  };
  take("type");
  take("sharing");  // Every cache is used by one step at a time.
  const std::string target =
      take("target").value_or("") + take("dst").value_or("") + take("destination").value_or("");
  if (target.empty()) throw std::runtime_error("a cache needs a target.");
  Cache cache{take("id").value_or(stage.Absolute(target)), stage.Absolute(target)};
  cache.writable = take("ro").value_or(take("readonly").value_or("false")) == "false";
  const auto uid = take("uid"), gid = take("gid");
  if (uid || gid) cache.owner = uid.value_or("0") + ":" + gid.value_or("0");
  cache.mode = take("mode").value_or("");
  if (!options.empty())
    throw std::runtime_error("a cache does not support the option " +
                             Quoted(options.begin()->first) + ".");
  return cache;
}

struct StepCommand {
  std::vector<std::string> argv;
  std::string user, cwd;
  std::vector<std::string> env;
};

// A sandbox whose files become the tree of one step.
class StepSandbox {
 public:
  StepSandbox(Builder& builder, const std::string& tree, const std::vector<Cache>& caches)
      : connection_(builder.connection) {
    auto request = builder.node.openRequest();
    request.setTree(tree);
    auto mounts = request.initCaches(caches.size());
    for (size_t i = 0; i < caches.size(); ++i) {
      mounts[i].setSource(caches[i].id);
      mounts[i].setTarget(caches[i].target);
      mounts[i].setWritable(caches[i].writable);
    }
    const auto opened = connection_.Wait(request.send());
    step_ = opened.getStep();
    sandbox_ = opened.getSandbox();
  }

  // The output goes to our standard error, or with `collected` there. Throws unless it succeeds.
  void Execute(const StepCommand& given, Download* collected = nullptr) {
    static Download& shown = *new Download(STDERR_FILENO, [](int) {});
    static Download& errors = *new Download(STDERR_FILENO, [](int) {});
    Download& out = collected == nullptr ? shown : *collected;
    auto request = sandbox_.execRequest();
    auto command = request.initCommand();
    auto argv = command.initArgv(given.argv.size());
    for (size_t i = 0; i < argv.size(); ++i) argv.set(i, AsData(given.argv[i]));
    command.setUser(given.user);
    command.setCwd(AsData(given.cwd));
    ReadVariables(given.env, command.initEnv(given.env.size()));
    request.setStdout(out.sink());
    request.setStderr(errors.sink());
    const auto ended = connection_.Wait(request.send().getProcess().waitRequest().send());
    connection_.Wait(kj::joinPromises(kj::arr(out.Drain(), errors.Drain())));
    const rpc::Exit::Reader exit = ended.getExit();
    if (exit.getCode() == 0) return;
    throw std::runtime_error(
        Trimmed(kj::str("the command failed with status ", exit.getCode(), ". ", exit.getMessage())
                    .cStr()));
  }

  void WriteScript(const std::string& text) {
    static Download& answer = *new Download(STDERR_FILENO, [](int) {});
    answer.Collect(1);
    auto request = sandbox_.useFileRequest();
    request.getRequest().setKind(rpc::FileRequest::Kind::WRITE);
    request.getRequest().setPath(kScriptPlace);
    request.setOutput(answer.sink());
    auto started = request.send();
    auto write = started.getInput().writeRequest();
    write.setBytes(AsData(text));
    connection_.Wait(write.send());
    connection_.Wait(started.getInput().endRequest().send());
    connection_.Wait(started.getProcess().waitRequest().send());
  }

  std::string Keep(const std::string& key) {
    auto request = step_.keepRequest();
    request.setKey(AsText(key));
    return connection_.Wait(request.send()).getTree();
  }

 private:
  Connection& connection_;
  rpc::BuildStep::Client step_ = nullptr;
  rpc::Sandbox::Client sandbox_ = nullptr;
};

// A heredoc that stands alone is the script. Otherwise the shell reads the heredocs itself.
std::string ScriptOf(const Instruction& instruction) {
  if (instruction.heredocs.size() == 1 && instruction.text == instruction.heredocs[0].word)
    return instruction.heredocs[0].body;
  std::string script = instruction.text;
  for (const Heredoc& heredoc : instruction.heredocs) script += "\n" + heredoc.body + heredoc.name;
  return script;
}

// As the kernel does, it passes all that follows the interpreter as one argument.
std::vector<std::string> InterpreterOf(const std::string& script) {
  const std::string line = Trimmed(script.substr(2, script.find('\n') - 2));
  const size_t blank = line.find_first_of(" \t");
  if (blank == std::string::npos) return {line, kScriptPlace};
  return {line.substr(0, blank), Trimmed(line.substr(blank)), kScriptPlace};
}

}  // namespace

void Run(Builder& builder, Stage& stage, const Instruction& instruction, const Expander& words) {
  const std::string script = ScriptOf(instruction);
  const bool has_interpreter = script.starts_with("#!") && !instruction.heredocs.empty();
  StepCommand command{has_interpreter ? InterpreterOf(script)
                                      : instruction.JsonWords().value_or(stage.InShell(script)),
                      stage.Setting("User"), stage.Absolute("")};
  for (const auto& [name, value] : words.variables) command.env.push_back(name + "=" += value);
  std::vector<std::string> mounts;
  std::vector<Cache> caches;
  for (const auto& flag : instruction.flags)
    caches.push_back(ReadCache(stage, mounts.emplace_back(words.Word(flag.second))));

  const nlohmann::json facts{"RUN",       script,      command.argv, command.user,
                             command.cwd, command.env, mounts};
  const std::vector<uint8_t> packed = nlohmann::json::to_cbor(facts);  // It takes any bytes.
  const std::string key(packed.begin(), packed.end());
  if (const std::string found = builder.Find(stage.tree, key); !found.empty()) {
    stage.tree = found;
    return;
  }
  StepSandbox sandbox(builder, stage.tree, caches);
  for (const Cache& cache : caches) {
    if (!cache.owner.empty()) sandbox.Execute({{"chown", cache.owner, cache.target}});
    if (!cache.mode.empty()) sandbox.Execute({{"chmod", cache.mode, cache.target}});
  }
  if (has_interpreter) sandbox.WriteScript(script);
  sandbox.Execute(command);
  stage.tree = sandbox.Keep(key);
}

std::pair<std::string, std::string> Fetch(Builder& builder, const std::string& url) {
  auto& digest = *new Download(STDERR_FILENO, [](int) {});
  digest.Collect(kBytesOfADigest);
  auto request = builder.node.beginRequest();
  request.setImage("host");
  const std::string host = builder.connection.Wait(request.send()).getTree();
  builder.Show();
  StepSandbox sandbox(builder, host, {});
  sandbox.Execute({{"python3", "-I", "-B", "-c", kDownload, url}}, &digest);
  return {sandbox.Keep(""), Trimmed(digest.collected())};
}

}  // namespace splox::cli::dockerfile
