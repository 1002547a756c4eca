#include "gateway/e2b/control.h"

#include <algorithm>

#include "base/clock.h"
#include "base/random.h"
#include "gateway/e2b/file_call.h"
#include "gateway/e2b/listings.h"
#include "gateway/e2b/network.h"
#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

constexpr double kMostForks = 20;
constexpr const char* kDefaultTemplates[] = {"base", "code-interpreter-v1"};

constexpr char kNoVolumes[] = "this node has no volumes. A snapshot keeps files beyond a sandbox.";
constexpr char kNoBuilds[] = "templates are this node's images. Add one with `splox-node image`.";

constexpr std::pair<const char*, const char*> kRefusedRoutes[] = {
    {"/templates", kNoBuilds},
    {"/v2/templates", kNoBuilds},
    {"/v3/templates", kNoBuilds},
    {"/volume", kNoVolumes},
    {"/secrets", "this node's secrets are in its config. Pass a value in envs."},
};

constexpr std::pair<const char*, const char*> kRefusedOptions[] = {
    {"volumeMounts", kNoVolumes},
    {"mcp", "this node has no MCP gateway for a sandbox. It serves its own tools at /mcp."},
    {"iam", "this node issues no identity tokens. Pass a credential in envs."}};

SandboxPtr Named(const Control& call) {
  SandboxPtr box = call.sandboxes.Find(call.exchange.parts.at(0));
  if (box && !box->is_snapshot() && box->key.tenant == call.key.tenant) return box;
  throw HttpError(404, "there is no such sandbox.");
}

// Finds a snapshot by its id, or else the latest one with that name.
SandboxPtr FindSnapshot(const Control& call, const std::string& name) {
  SandboxPtr latest;
  for (const auto& [id, box] : call.sandboxes.all()) {
    if (!box->is_snapshot() || box->key.tenant != call.key.tenant ||
        (id != name && Member(box->note, "name") != name))
      continue;
    if (!latest || latest->note.at("started_at") < box->note.at("started_at")) latest = box;
  }
  return latest;
}

// The fork is pipelined, so a refusal shows in the first call that is waited for.
SandboxPtr Copied(const Control& call, TrackedSandbox& source, bool for_snapshot) {
  const std::string id = Sandboxes::NewId(for_snapshot);
  auto request = source.sandbox.forkRequest();
  request.setName(id);
  auto box =
      std::make_shared<TrackedSandbox>(id, call.key, request.send().getSandbox(), source.note);
  for (const char* key : {"snapshot_of", "name", "paused"}) box->note.erase(key);
  return box;
}

bool IsDefaultTemplate(const std::string& name) {
  return std::ranges::count(kDefaultTemplates, name) > 0;
}

asio::awaitable<bool> HasImage(const Control& call, std::string name) {
  const auto listed = co_await rpc::Await(call.key.node.listImagesRequest().send());
  for (const auto image : listed.getImages()) {
    if (FromWire(image.getName()) == name && !image.getReplaced()) co_return true;
  }
  co_return false;
}

asio::awaitable<SandboxPtr> FromImage(const Control& call, std::string image) {
  if (IsDefaultTemplate(image)) {
    const bool is_image = co_await HasImage(call, image);
    if (!is_image) image.clear();
  }
  const std::string id = Sandboxes::NewId(false);
  auto request = call.key.node.createSandboxRequest();
  request.setName(id);
  request.initSpec().setImage(AsText(image));
  co_return std::make_shared<TrackedSandbox>(id, call.key, request.send().getSandbox(),
                                             Json::object());
}

// Registers a new sandbox, and removes it if that fails.
asio::awaitable<void> Register(const Control& call, SandboxPtr box, double seconds) {
  box->note.update({{"token", RandomId(24)},
                    {"traffic_token", RandomId(24)},
                    {"started_at", NowMilliseconds()}});
  try {
    if (box->is_snapshot()) {
      co_await rpc::Await(box->sandbox.stopRequest().send());
    } else {
      co_await ApplyNetwork(box, call.internet);
    }
    box->EndIn(seconds);
    co_await rpc::Await(box->Save());
  } catch (...) {
    call.sandboxes.Remove(box).detach([](kj::Exception&&) {});
    throw;
  }
  call.sandboxes.Add(box);
}

// Checks the variables now, because a bad one would make every later command fail.
std::map<std::string, std::string> ReadVariables(const Json& body) {
  auto env = OptionalTexts(body, "envVars");
  for (const auto& [name, value] : env) {
    if (name.empty() || name.find('=') != std::string::npos ||
        (name + value).find('\0') != std::string::npos)
      throw HttpError(400, "a variable needs a name without \"=\", and may hold no NUL.");
  }
  return env;
}

asio::awaitable<Json> Create(const Control& call, const Json& body) {
  for (const auto& [option, reason] : kRefusedOptions) {
    if (!Member(body, option).empty()) throw HttpError(400, reason);
  }
  const std::string given = OptionalText(body, "templateID"), name = given.empty() ? "base" : given;
  const double seconds = OptionalNumber(body, "timeout", kDefaultTimeoutSeconds);
  auto env = ReadVariables(body);
  const Json lifecycle{{"onTimeout", Member(body, "autoPause") == true ? "pause" : "kill"},
                       {"keepMemory", Member(body, "autoPauseMemory") != false},
                       {"autoResume", Member(Member(body, "autoResume"), "enabled") == true}};
  const Json note{
      {"template", name},
      {"metadata", OptionalTexts(body, "metadata")},
      {"lifecycle", lifecycle},
      {"network", ReadNetwork(Member(body, "network"), Member(body, "allow_internet_access"))}};
  const SandboxPtr snapshot = FindSnapshot(call, name);
  SandboxPtr box = snapshot ? Copied(call, *snapshot, false) : nullptr;
  if (!box) box = co_await FromImage(call, name);
  env.merge(OptionalTexts(box->note, "env"));
  box->note.update(note);
  box->note["env"] = env;
  co_await Register(call, box, seconds);
  co_return DescribeAccess(*box, call.domain);
}

asio::awaitable<Json> Inspect(const Control& call, const Json&) {
  const SandboxPtr box = Named(call);
  // Look the sandbox up by its name, since an operator may have removed it.
  co_await rpc::Await(call.key.GetSandbox(box->id).inspectRequest().send());
  co_return DescribeSandbox(*box, call.domain);
}

asio::awaitable<Json> Kill(const Control& call, const Json&) {
  co_await rpc::Await(call.sandboxes.Remove(Named(call)));
  co_return nullptr;
}

asio::awaitable<Json> SetTimeout(const Control& call, const Json& body) {
  const SandboxPtr box = Named(call);
  if (box->is_paused()) throw HttpError(404, "the sandbox is paused.");
  box->EndIn(OptionalNumber(body, "timeout", kDefaultTimeoutSeconds));
  co_await rpc::Await(box->Save());
  co_return nullptr;
}

asio::awaitable<Json> Pause(const Control& call, const Json& body) {
  const SandboxPtr box = Named(call);
  if (box->is_paused()) throw HttpError(409, "the sandbox is paused already.");
  co_await rpc::Await(Sandboxes::Pause(box, Member(body, "memory") != false));
  co_return nullptr;
}

// Connecting never shortens the time that the sandbox has left.
asio::awaitable<Json> Connect(const Control& call, const Json& body) {
  const SandboxPtr box = Named(call);
  const Json end_at = box->note.at("end_at");
  box->EndIn(OptionalNumber(body, "timeout", kDefaultTimeoutSeconds));
  if (box->note["end_at"] < end_at) box->note["end_at"] = end_at;
  const bool keeps_memory = !box->is_paused() || Member(body, "memory") != false;
  co_await rpc::Await(Sandboxes::Resume(box, keeps_memory));
  co_return DescribeAccess(*box, call.domain);
}

asio::awaitable<Json> Fork(const Control& call, const Json& body) {
  const SandboxPtr source = Named(call);
  const double count = OptionalNumber(body, "count", 1);
  const double seconds = OptionalNumber(body, "timeout", kDefaultTimeoutSeconds);
  if (count < 1 || count > kMostForks) throw HttpError(400, "count is from 1 to 20.");
  Json results = Json::array();
  while (static_cast<double>(results.size()) < count) {
    Json& result = results.emplace_back();
    try {
      const SandboxPtr box = Copied(call, *source, false);
      co_await Register(call, box, seconds);
      result["sandbox"] = DescribeAccess(*box, call.domain);
    } catch (...) {
      const HttpError error = CurrentHttpError();
      result["error"] = {{"code", error.status}, {"message", error.what()}};
    }
  }
  co_return results;
}

asio::awaitable<Json> Snapshot(const Control& call, const Json& body) {
  const SandboxPtr source = Named(call);
  const std::string name = OptionalText(body, "name");
  const SandboxPtr box = Copied(call, *source, true);
  box->note["snapshot_of"] = source->id;
  if (!name.empty()) box->note["name"] = name;
  co_await Register(call, box, 0);
  co_return DescribeSnapshot(*box);
}

asio::awaitable<Json> DeleteSnapshot(const Control& call, const Json&) {
  const SandboxPtr box = FindSnapshot(call, call.exchange.parts[0]);
  if (!box) throw HttpError(404, "there is no such snapshot.");
  co_await rpc::Await(call.sandboxes.Remove(box));
  co_return nullptr;
}

asio::awaitable<Json> FindTemplate(const Control& call, const Json&) {
  const std::string name = call.exchange.parts[0];
  const bool is_image = co_await HasImage(call, name);
  if (!is_image && !IsDefaultTemplate(name) && !FindSnapshot(call, name))
    throw HttpError(404, "there is no such image or snapshot.");
  co_return Json{{"templateID", name}, {"public", false}};
}

asio::awaitable<Json> ChangeNetwork(const Control& call, const Json& body) {
  const SandboxPtr box = Named(call);
  Json network = ReadNetwork(body, Member(body, "allow_internet_access"));
  if (box->note["network"].contains("allowPublicTraffic")) network["allowPublicTraffic"] = false;
  const Json earlier = std::exchange(box->note["network"], network);
  try {
    co_await ApplyNetwork(box, call.internet);
  } catch (...) {
    box->note["network"] = earlier;
    throw;
  }
  co_await rpc::Await(box->Save());
  co_return nullptr;
}

// The disk is measured once, now, and that figure is used for all samples.
asio::awaitable<Json> Metrics(const Control& call, const Json&) {
  const SandboxPtr box = Named(call);
  Json space = Json::object();
  if (!box->is_paused()) {
    FileCall measuring(*box, "", rpc::FileRequest::Kind::SPACE, "~");
    space = co_await measuring.Start().First(call.exchange);
  }
  const int64_t start = strtoll(call.exchange.Query("start").c_str(), nullptr, 10);
  const int64_t end = strtoll(call.exchange.Query("end").c_str(), nullptr, 10);
  const Json fixed{{"cpuCount", box->note.at("cpus")},
                   {"memTotal", box->note.at("memory")},
                   {"memCache", 0},
                   {"diskUsed", space.value("used", uint64_t{0})},
                   {"diskTotal", space.value("total", box->note.at("disk"))}};
  Json samples = Json::array();
  for (const Json& sample : box->samples) {
    const int64_t at = sample.at("timestampUnix");
    if (at + 1 >= start && (end == 0 || at <= end)) samples.emplace_back(sample).update(fixed);
  }
  co_return samples;
}

asio::awaitable<Json> AllSandboxes(const Control& call, const Json&) {
  co_return ListSandboxes(call);
}
asio::awaitable<Json> AllSnapshots(const Control& call, const Json&) {
  co_return ListSnapshots(call);
}

constexpr struct {
  const char* route;
  int status;
  asio::awaitable<Json> (*answer)(const Control&, const Json&);
} kControlRoutes[] = {
    {"POST /v2/sandboxes", 201, Create},
    {"POST /sandboxes", 201, Create},
    {"GET /v2/sandboxes", 200, AllSandboxes},
    {"GET /sandboxes", 200, AllSandboxes},
    {"GET /sandboxes/*", 200, Inspect},
    {"DELETE /sandboxes/*", 204, Kill},
    {"POST /v2/sandboxes/*/connect", 200, Connect},
    {"POST /sandboxes/*/connect", 200, Connect},
    {"POST /sandboxes/*/resume", 201, Connect},
    {"POST /sandboxes/*/timeout", 204, SetTimeout},
    {"POST /sandboxes/*/pause", 204, Pause},
    {"POST /sandboxes/*/fork", 201, Fork},
    {"POST /sandboxes/*/snapshots", 201, Snapshot},
    {"GET /sandboxes/*/metrics", 200, Metrics},
    {"PUT /sandboxes/*/network", 204, ChangeNetwork},
    {"GET /snapshots", 200, AllSnapshots},
    {"GET /templates/aliases/*", 200, FindTemplate},
    {"DELETE /templates/*", 204, DeleteSnapshot},
};

}  // namespace

asio::awaitable<void> AnswerControl(const Control& call) {
  for (const auto& [route, status, answer] : kControlRoutes) {
    if (!call.exchange.Matches(route)) continue;
    const Json body = co_await call.exchange.ReadObject();
    const Json reply = co_await answer(call, body);
    co_return co_await call.exchange.Reply(status, reply);
  }
  for (const auto& [start, reason] : kRefusedRoutes) {
    if (call.exchange.path().starts_with(start)) throw HttpError(501, reason);
  }
  throw HttpError(404, "this node serves no " + call.exchange.head().method + " there.");
}

}  // namespace splox::gateway::e2b
