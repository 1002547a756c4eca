#include "cli/sandboxes/choice.h"

#include <algorithm>

#include "cli/failure.h"
#include "cli/node/connection.h"
#include "cli/node/locations.h"
#include "cli/sandboxes/harness_defaults.h"
#include "cli/standard_streams.h"
#include "cli/streams/tree_upload.h"

namespace splox::cli {
namespace {

// Takes ":ro" or ":rw" off the end of `text`, and returns whether it was ":rw".
bool TakeWritable(std::string_view& text) {
  const bool writable = text.ends_with(":rw");
  if (writable || text.ends_with(":ro")) text.remove_suffix(3);
  return writable;
}

std::string OnNode(std::string_view path, bool remote) {
  if (!remote) return Absolute(path);
  if (path.starts_with('/')) return std::string(path);
  throw UsageError(
      "with --node, \"" + std::string(path) +
      "\" is a path on the node's host, and must be absolute. To send files from here, "
      "use --harness-copy or `splox-node cp`.");
}

void ReadHarness(const std::string& given, bool remote, rpc::Mount::Builder mount) {
  std::string_view text = given;
  mount.setWritable(TakeWritable(text));
  if (text.empty()) throw BadValue("--harness", given, "DIR or DIR:rw");
  mount.setSource(OnNode(text, remote));
}

void ReadGitSource(const std::string& given, bool remote, rpc::GitSource::Builder source) {
  const size_t hash = given.rfind('#');
  const std::string url = given.substr(0, hash);
  if (url.empty()) throw BadValue("--harness-git", given, "URL or URL#REF");
  // As for git, a colon before any slash makes it a URL.
  const bool is_path = url.find(':') >= url.find('/');
  source.setUrl(!is_path ? url
                : remote ? OnNode(url, true)
                         : std::filesystem::weakly_canonical(Absolute(url)).native());
  if (hash != std::string::npos) source.setRef(given.substr(hash + 1));
}

void ReadMount(const std::string& given, bool remote, rpc::Mount::Builder mount) {
  std::string_view text = given;
  mount.setWritable(TakeWritable(text));
  // Split at the last colon, so that a host path may contain colons and a misspelt mode does not
  // become part of the target.
  const size_t colon = text.rfind(':');
  const std::string target(text.substr(colon + 1));
  if (colon == 0 || colon == std::string_view::npos ||
      !(target.starts_with('/') || target.starts_with("~/"))) {
    throw BadValue("--mount", given, "SRC:DST[:ro|:rw], where DST starts with / or ~/");
  }
  mount.setSource(OnNode(text.substr(0, colon), remote));
  mount.setTarget(target);
}

void ReadVolume(const std::string& given, rpc::Mount::Builder volume) {
  std::string_view text = given;
  TakeWritable(text);
  volume.setWritable(!given.ends_with(":ro"));
  const size_t colon = text.find(':');
  if (colon == 0 || colon == std::string_view::npos || text.find(':', colon + 1) != text.npos)
    throw BadValue("--volume", given, "NAME:DST[:ro]");
  if (text.substr(0, colon).find('/') != text.npos)
    throw UsageError("--volume takes a volume's name. For a path of the host, use --mount.");
  volume.setSource(std::string(text.substr(0, colon)));
  volume.setTarget(std::string(text.substr(colon + 1)));
}

}  // namespace

void ReadVariables(std::span<const std::string> given, capnp::List<rpc::Variable>::Builder list) {
  for (size_t i = 0; i < given.size(); ++i) {
    const size_t equals = given[i].find('=');
    if (equals == 0 || equals == std::string::npos) throw BadValue("--env", given[i], "NAME=VALUE");
    list[i].setName(given[i].substr(0, equals));
    list[i].setValue(AsData(std::string_view(given[i]).substr(equals + 1)));
  }
}

void ReadChange(const Arguments& arguments, rpc::SpecChange::Builder change) {
  ReadSpec(arguments, change.initSpec());
  CopyTexts(arguments.All("--unmount"), change.initUnmount(arguments.All("--unmount").size()));
  CopyTexts(arguments.All("--unset"), change.initUnset(arguments.All("--unset").size()));
}

void ReadSpec(const Arguments& arguments, rpc::SandboxSpec::Builder spec) {
  const bool remote = arguments.dialer != nullptr && IsRemote(arguments);
  std::string harness;
  for (const std::string option : {"--harness", "--harness-git", "--harness-copy"}) {
    if (!arguments.Has(option)) continue;
    if (!harness.empty())
      throw UsageError(harness.append(" and ").append(option) + " both fill ~/harness. Keep one.");
    harness = option;
  }
  if (harness == "--harness") ReadHarness(arguments.Text(harness), remote, spec.initHarness());
  if (harness == "--harness-git")
    ReadGitSource(arguments.Text(harness), remote, spec.initHarnessGit());
  spec.setOwnHarness(harness == "--harness-copy");
  if (spec.getOwnHarness()) {
    std::error_code missing;  // A missing directory is reported when it is read.
    spec.setCopyOf(std::filesystem::canonical(arguments.Text(harness), missing).native());
  }
  if (const auto given = arguments.All("--mount"); !given.empty()) {
    auto mounts = spec.initMounts(given.size());
    for (size_t i = 0; i < given.size(); ++i) ReadMount(given[i], remote, mounts[i]);
  }
  if (const auto given = arguments.All("--volume"); !given.empty()) {
    auto volumes = spec.initVolumes(given.size());
    for (size_t i = 0; i < given.size(); ++i) ReadVolume(given[i], volumes[i]);
  }
  ReadVariables(arguments.All("--env"), spec.initEnv(arguments.All("--env").size()));
  CopyTexts(arguments.All("--secret"), spec.initSecrets(arguments.All("--secret").size()));
  CopyTexts(arguments.All("--allow"), spec.initAllow(arguments.All("--allow").size()));
  spec.setNetwork(ReadNetwork(arguments));
  for (const auto& [option, read, show] : kSpecOptionTable) {
    if (read != nullptr) read(arguments, option.key(), spec);
  }
  ReadLabels(arguments, spec);
}

void ReadLabels(const Arguments& arguments, rpc::SandboxSpec::Builder spec) {
  const auto given = arguments.All("--label");
  auto labels = spec.initLabels(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const size_t equals = given[i].find('=');
    if (equals == 0 || equals == std::string::npos)
      throw BadValue("--label", given[i], "KEY=VALUE");
    labels[i].setKey(given[i].substr(0, equals));
    labels[i].setValue(given[i].substr(equals + 1));
  }
}

rpc::Network ReadNetwork(const Arguments& arguments) {
  const std::string kind = arguments.Text("--net");
  const auto* found = std::ranges::find(kNetworkNames, kind);
  if (found == std::end(kNetworkNames)) throw BadValue("--net", kind, "none, allow or routed");
  return static_cast<rpc::Network>(found - kNetworkNames);
}

bool ChoosesHarness(const Arguments& arguments) {
  return arguments.Has("--sandbox") || arguments.Has("--harness") ||
         arguments.Has("--harness-git") || arguments.Has("--harness-copy");
}

Arguments WithHarnessOfDir(Arguments arguments) {
  const std::string directory = arguments.Text("DIR");
  for (const char* option : {"--harness", "--harness-git", "--harness-copy"}) {
    if (arguments.Has(option))
      throw UsageError(std::string("DIR is the harness. Leave out ") + option + ".");
  }
  if (IsRemote(arguments)) {
    arguments.Set("--harness-copy", {directory});
  } else {
    arguments.Set("--harness", {directory + ":ro"});
  }
  return arguments;
}

void CopyTexts(std::span<const std::string> texts, capnp::List<capnp::Text>::Builder list) {
  for (size_t i = 0; i < texts.size(); ++i) list.set(i, texts[i]);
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

SandboxChoice::SandboxChoice(const Arguments& arguments, Defaults defaults)
    : name_(arguments.Text("--sandbox")), harness_copy_(arguments.Text("--harness-copy")) {
  for (const Option& option : kSpecOptions) {
    if (name_.empty() || !arguments.Has(option.key())) continue;
    throw UsageError(std::string(option.key()) +
                     " describes a new sandbox, and -s names one that exists. Leave out -s, or "
                     "give the option to `splox-node sandbox create`.");
  }
  ReadSpec(arguments, spec_.initRoot<rpc::SandboxSpec>());
  if (std::error_code error;
      spec().getOwnHarness() && !std::filesystem::is_directory(harness_copy_, error)) {
    throw BadValue("--harness-copy", harness_copy_, "a directory");
  }
  // With --node, the directory of --harness is on another machine.
  const bool is_here = spec().hasHarness() && (arguments.dialer == nullptr || !IsRemote(arguments));
  const std::string harness = is_here ? spec().getHarness().getSource().cStr() : harness_copy_;
  if (harness.empty() || defaults == Defaults::kNone) return;
  if (const std::string text = ReadHarnessDefaults(harness); !text.empty())
    spec_.getRoot<rpc::SandboxSpec>().setDefaults({text.c_str(), text.size()});
}

rpc::Sandbox::Client SandboxChoice::Open(Connection& connection) {
  if (!name_.empty()) return GetSandbox(connection.node(), name_);
  auto sandbox = CreateSandbox(connection.node(), "", spec());
  Populate(connection, sandbox);
  return sandbox;
}

rpc::Sandbox::Client SandboxChoice::OpenForRuns(Connection& connection) {
  if (!spec().hasDefaults() && !spec().hasHarnessGit()) return Open(connection);
  auto request = connection.node().createSandboxRequest();
  request.setSpec(spec());
  request.setIfAbsent(true);
  const auto created = connection.Wait(request.send());
  auto sandbox = created.getSandbox();
  if (created.getExisted()) {
    connection.Wait(sandbox.startRequest().send());
  } else {
    Populate(connection, sandbox);
  }
  const auto response = connection.Wait(sandbox.inspectRequest().send());
  if (response.getInfo().getEphemeral()) return sandbox;
  name_ = response.getInfo().getName();
  if (!created.getExisted()) {
    Notify("made the sandbox " + name_ + ", which the harness's sandbox.toml keeps for its runs.");
  } else if (!spec().hasHarness()) {
    Notify("using the kept sandbox " + name_ +
           ", with the copy of the harness that it already has.");
  }
  return sandbox;
}

void SandboxChoice::Populate(Connection& connection, rpc::Sandbox::Client& sandbox) {
  if (harness_copy_.empty()) return;
  try {
    UploadTree(connection, sandbox, harness_copy_, "~/harness");
  } catch (...) {
    connection.Wait(sandbox.removeRequest().send().ignoreResult().catch_([](kj::Exception&&) {}));
    throw;
  }
}

}  // namespace splox::cli
