#include "gateway/mcp/session.h"

#include <algorithm>

#include "base/log.h"
#include "rpc/wire.h"

namespace splox::gateway::mcp {
namespace {

constexpr size_t kMostBatchedMessages = 256;
constexpr char kStandingRun[] = "mcp";
constexpr char kInstructions[] =
    "These tools act in one Linux sandbox, as its user and in its working directory. Files and "
    "jobs last between "
    "calls.";

// A result with this member is an error instead.
constexpr char kRefusal[] = "refusal";

Json Refusal(ErrorCode code, const std::string& message) {
  return {{kRefusal, {{"code", code}, {"message", message}}}};
}

Json ServerInfo() { return {{"name", "splox-node"}, {"version", SPLOX_VERSION}}; }
Json Capabilities() { return {{"tools", Json::object()}}; }

Json AllVersions() {
  Json versions = kHandshakeVersions;
  versions.insert(versions.begin(), kStatelessVersion);
  return versions;
}

Json Initialize(const Json& params) {
  const std::string& asked = TextMember(params, "protocolVersion");
  const bool is_known = std::ranges::count(kHandshakeVersions, asked) > 0;
  return {{"protocolVersion", is_known ? asked : kHandshakeVersions[0]},
          {"capabilities", Capabilities()},
          {"serverInfo", ServerInfo()},
          {"instructions", kInstructions}};
}

Json TextContent(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Json Failure(const std::string& message) {
  return {{"content", Json::array({TextContent(message)})}, {"isError", true}};
}

// A result's `images` become content of their own.
Json Success(Json value) {
  Json images = Json::array();
  if (Member(value, "images").is_array()) {
    for (Json& image : value["images"]) {
      const std::string type = TextMember(image, "media_type");
      if (!type.starts_with("image/") || TextMember(image, "data").empty()) continue;
      images.push_back({{"type", "image"},
                        {"mimeType", type},
                        {"data", std::exchange(image["data"], "[attached]")}});
    }
  }
  images.insert(images.begin(),
                TextContent(value.is_string() ? value.get<std::string>() : DumpJson(value)));
  Json result{{"content", std::move(images)}, {"isError", false}};
  if (value.is_object()) result["structuredContent"] = std::move(value);
  return result;
}

Json ReplyOf(const Json& id, Json result, const std::string& method, bool is_stateless) {
  if (result.is_null()) return nullptr;
  if (result.contains(kRefusal))
    return {{"jsonrpc", "2.0"}, {"id", id}, {"error", result[kRefusal]}};
  if (is_stateless) {
    result["resultType"] = "complete";
    result["_meta"] = {{"io.modelcontextprotocol/serverInfo", ServerInfo()}};
    // Clients must not cache the result, because an edit of the harness takes effect at once.
    if (method != "tools/call") result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
  }
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}};
}

}  // namespace

Json ErrorReply(const Json& id, ErrorCode code, const std::string& message) {
  return ReplyOf(id, Refusal(code, message), "", false);
}

const std::string& VersionOf(const Json& message) {
  return TextMember(Member(Member(message, "params"), "_meta"),
                    "io.modelcontextprotocol/protocolVersion");
}

kj::Promise<Json> Session::Handle(const Json& message) {
  if (message.is_array() && !message.empty()) return HandleBatch(message);
  const std::string method = TextMember(message, "method");
  const Json id = Member(message, "id");
  const Json& params = Member(message, "params");
  if (method.empty() && (message.contains("result") || message.contains("error"))) return Json();
  if (method.empty() || Member(message, "jsonrpc") != "2.0" || id.is_structured() ||
      id.is_boolean()) {
    return ErrorReply(id.is_string() || id.is_number() ? id : Json(), kInvalidRequest,
                      "This is no JSON-RPC 2.0 request.");
  }
  if (method == "notifications/cancelled") {
    const auto found = in_progress_.find(DumpJson(Member(params, "requestId")));
    if (found != in_progress_.end()) found->second->fulfill(Json());
  }
  if (id.is_null()) return Json();

  const std::string& version = VersionOf(message);
  const bool is_stateless = !version.empty() || method == "server/discover";
  if (!version.empty() && version != kStatelessVersion) {
    Json reply = ErrorReply(id, kUnsupportedVersion, "Unsupported protocol version");
    reply["error"]["data"] = {{"supported", AllVersions()}, {"requested", version}};
    return reply;
  }
  auto cancelled = kj::newPromiseAndFulfiller<Json>();
  const auto entry = in_progress_.emplace(DumpJson(id), kj::mv(cancelled.fulfiller));
  return kj::evalNow([&] { return Dispatch(method, params, is_stateless); })
      .catch_([](kj::Exception&& failure) { return Refusal(kInternalError, ReasonOf(failure)); })
      .exclusiveJoin(kj::mv(cancelled.promise))
      .then([=](Json result) { return ReplyOf(id, std::move(result), method, is_stateless); })
      .attach(kj::defer([self = shared_from_this(), entry] { self->in_progress_.erase(entry); }));
}

// Only the revision 2025-03-26 has batches.
kj::Promise<Json> Session::HandleBatch(const Json& messages) {
  if (messages.size() > kMostBatchedMessages)
    return ErrorReply(Json(), kInvalidRequest, "A batch has at most 256 messages.");
  kj::Vector<kj::Promise<Json>> replies;
  for (const Json& message : messages) replies.add(Handle(message.is_array() ? Json() : message));
  return kj::joinPromises(replies.releaseAsArray()).then([](kj::Array<Json> all) {
    Json batch;
    for (Json& reply : all) {
      if (!reply.is_null()) batch.push_back(std::move(reply));
    }
    return batch;
  });
}

void Session::CancelAll() {
  for (auto& [id, cancel] : in_progress_) cancel->fulfill(Json());
}

kj::Promise<Json> Session::Dispatch(const std::string& method, const Json& params,
                                    bool is_stateless) {
  if (method == "tools/call") return CallTool(params);
  if (method == "tools/list") return ListTools(params);
  if (method == "initialize" && !is_stateless) return Initialize(params);
  if (method == "ping") return Json::object();
  if (method != "server/discover") return Refusal(kNoSuchMethod, "This server has only tools.");
  return Json{{"supportedVersions", AllVersions()},
              {"capabilities", Capabilities()},
              {"serverInfo", ServerInfo()},
              {"instructions", kInstructions}};
}

// The run is requested each time, because it ends when its sandbox is stopped or restored.
rpc::Run::Client Session::Run() {
  auto request = sandbox_.standingRunRequest();
  request.setName(kStandingRun);
  return request.send().getRun();
}

kj::Promise<Json> Session::ListTools(const Json& params) {
  if (!Member(params, "cursor").is_null()) return Refusal(kInvalidParams, "The list has one page.");
  return Run().toolsRequest().send().then([](auto listed) {
    Json tools = Json::array();
    for (const auto tool : listed.getTools()) {
      tools.push_back({{"name", FromWire(tool.getName())},
                       {"description", FromWire(tool.getDescription())},
                       {"inputSchema", exact::ParseJson(FromWire(tool.getInputSchema()))}});
    }
    for (const auto problem : listed.getProblems()) log::Warning(problem);
    return Json{{"tools", std::move(tools)}};
  });
}

kj::Promise<Json> Session::CallTool(const Json& params) {
  const Json& arguments = Member(params, "arguments");
  if (!Member(params, "name").is_string() || !(arguments.is_null() || arguments.is_object())) {
    return Refusal(kInvalidParams, "A call has a name, and an object of arguments.");
  }
  auto request = Run().callRequest();
  request.setTool(AsText(TextMember(params, "name")));
  request.setArguments(AsText(arguments.is_null() ? "{}" : DumpJson(arguments)));
  return request.send().then(
      [](capnp::Response<rpc::Run::CallResults> response) {
        const auto result = response.getResult();
        if (result.isValue()) return Success(exact::ParseJson(FromWire(result.getValue())));
        const std::string kind = result.getError().getKind(),
                          message = FromWire(result.getError().getMessage());
        if (kind == "unknown_tool") return Refusal(kInvalidParams, message);
        return Failure("Error (" + kind + "): " + message);
      },
      [](kj::Exception&& failure) { return Failure("Error (failed): " + ReasonOf(failure)); });
}

}  // namespace splox::gateway::mcp
