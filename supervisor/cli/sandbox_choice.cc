#include "supervisor/cli/sandbox_choice.h"

#include "supervisor/cli/connection.h"
#include "supervisor/cli/failure.h"
#include "supervisor/cli/locations.h"

namespace splox::cli {
namespace {

// Takes ":ro" or ":rw" off the end of `text`, and returns whether it was ":rw".
bool TakeWritable(std::string_view& text) {
  const bool writable = text.ends_with(":rw");
  if (writable || text.ends_with(":ro")) text.remove_suffix(3);
  return writable;
}

void ReadHarness(const std::string& given, rpc::Mount::Builder mount) {
  std::string_view text = given;
  mount.setWritable(TakeWritable(text));
  if (text.empty()) throw BadValue("--harness", given, "DIR or DIR:rw");
  mount.setSource(Absolute(text).native());
}

void ReadGitSource(const std::string& given, rpc::GitSource::Builder source) {
  const size_t hash = given.rfind('#');
  const std::string url = given.substr(0, hash);
  if (url.empty()) throw BadValue("--harness-git", given, "URL or URL#REF");
  // As for git, a colon before any slash makes it a URL.
  const bool is_path = url.find(':') >= url.find('/');
  source.setUrl(is_path ? std::filesystem::weakly_canonical(Absolute(url)).native() : url);
  if (hash != std::string::npos) source.setRef(given.substr(hash + 1));
}

void ReadMount(const std::string& given, rpc::Mount::Builder mount) {
  std::string_view text = given;
  mount.setWritable(TakeWritable(text));
  // The last colon, so a host path may hold others and a misspelt mode is no part of the target.
  const size_t colon = text.rfind(':');
  const std::string target(text.substr(colon + 1));
  if (colon == 0 || colon == std::string_view::npos ||
      !(target.starts_with('/') || target.starts_with("~/"))) {
    throw BadValue("--mount", given, "SRC:DST[:ro|:rw], where DST starts with / or ~/");
  }
  mount.setSource(Absolute(text.substr(0, colon)).native());
  mount.setTarget(target);
}

void ReadVariable(const std::string& given, rpc::Variable::Builder variable) {
  const size_t equals = given.find('=');
  if (equals == 0 || equals == std::string::npos) throw BadValue("--env", given, "NAME=VALUE");
  variable.setName(given.substr(0, equals));
  variable.setValue(AsData(std::string_view(given).substr(equals + 1)));
}

}  // namespace

void ReadSpec(const Arguments& arguments, rpc::SandboxSpec::Builder spec) {
  if (arguments.Has("--image")) spec.setImage(arguments.Text("--image"));
  if (arguments.Has("--harness")) ReadHarness(arguments.Text("--harness"), spec.initHarness());
  if (arguments.Has("--harness-git")) {
    if (spec.hasHarness())
      throw UsageError("--harness and --harness-git both fill ~/harness. Keep one.");
    ReadGitSource(arguments.Text("--harness-git"), spec.initHarnessGit());
  }
  if (const auto given = arguments.All("--mount"); !given.empty()) {
    auto mounts = spec.initMounts(given.size());
    for (size_t i = 0; i < given.size(); ++i) ReadMount(given[i], mounts[i]);
  }
  if (const auto given = arguments.All("--env"); !given.empty()) {
    auto env = spec.initEnv(given.size());
    for (size_t i = 0; i < given.size(); ++i) ReadVariable(given[i], env[i]);
  }
  if (const auto given = arguments.All("--secret"); !given.empty()) {
    auto secrets = spec.initSecrets(given.size());
    for (size_t i = 0; i < given.size(); ++i) secrets.set(i, given[i]);
  }
  spec.setMemoryBytes(arguments.Size("--memory"));
  spec.setCpus(arguments.Number("--cpus"));
  spec.setPids(arguments.Count("--pids"));
  spec.setDiskBytes(arguments.Size("--disk"));
  spec.setDebugging(arguments.Has("--debugging"));
}

rpc::Sandbox::Client GetSandbox(rpc::Node::Client& node, const std::string& name) {
  auto request = node.getSandboxRequest();
  request.setName(name);
  return request.send().getSandbox();
}

rpc::Sandbox::Client CreateSandbox(rpc::Node::Client& node, const std::string& name,
                                   rpc::SandboxSpec::Reader spec, bool unpooled) {
  auto request = node.createSandboxRequest();
  request.setName(name);
  request.setSpec(spec);
  request.setUnpooled(unpooled);
  return request.send().getSandbox();
}

SandboxChoice::SandboxChoice(const Arguments& arguments) : name_(arguments.Text("--sandbox")) {
  for (const Option& option : kSpecOptions) {
    if (name_.empty() || !arguments.Has(option.key())) continue;
    throw UsageError(std::string(option.key()) +
                     " describes a new sandbox, and -s names one that exists. Leave out -s, or "
                     "give the option to `splox-node sandbox create`.");
  }
  ReadSpec(arguments, spec_.initRoot<rpc::SandboxSpec>());
}

rpc::Sandbox::Client SandboxChoice::Open(rpc::Node::Client& node) {
  return name_.empty() ? CreateSandbox(node, "", spec()) : GetSandbox(node, name_);
}

}  // namespace splox::cli
