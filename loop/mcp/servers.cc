#include "loop/mcp/servers.h"

#include <capnp/message.h>
#include <kj/debug.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/uuid.h"
#include "loop/config_watch.h"
#include "loop/mcp/client.h"
#include "loop/mcp/result.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"

namespace splox::loop::mcp {
namespace {

using enum Failure::Kind;

struct Wanted {
  bool all = false;
  std::set<std::string> names;
};

struct Server {
  std::string Explain(const Failure& failure) const {
    return "the MCP server " + id + " " + failure.what();
  }

  std::string id;
  std::vector<Json> tools;  // As listed when the run began. A reload does not change them.

  // A reload that changes the server's settings resets `client`, which ends the connection once its
  // calls in progress have ended. The next call connects again.
  std::shared_ptr<Client> client;
  std::unique_ptr<ConfigWatch> watch;
  std::optional<rpc::Journal::Client> journal;  // Unset outside a run.
  std::function<Client(rpc::McpServer::Reader)> open;
};

// Throws Failure, or the supervisor's refusal if the server may not be used.
asio::awaitable<std::shared_ptr<Client>> ConnectedClient(Server& server) {
  while (!server.client) {
    auto watch = std::make_unique<ConfigWatch>(*server.journal, server.id,
                                               [&server] { server.client.reset(); });
    auto request = server.journal->mcpServerRequest();
    request.setId(AsText(server.id));
    const auto response = co_await rpc::Await(request.send());
    const auto client = std::make_shared<Client>(server.open(response.getServer()));
    co_await client->Connect();
    // Another call may have connected meanwhile.
    if (server.client || watch->has_changed()) continue;
    server.client = client;
    server.watch = std::move(watch);
  }
  co_return server.client;
}

std::optional<std::string> ServerOf(const std::string& source) {
  return ParseUuid(source.substr(0, source.find('#')));
}

std::map<std::string, Wanted> ReadSources(const std::vector<std::string>& sources) {
  std::map<std::string, Wanted> servers;
  for (const std::string& source : sources) {
    const auto id = ServerOf(source);
    if (!id) continue;
    Wanted& wanted = servers[*id];
    if (source.size() == id->size()) {
      wanted.all = true;
      continue;
    }
    std::istringstream list(source.substr(id->size() + 1));
    for (std::string name; getline(list >> std::ws, name, ',');) {
      wanted.names.insert(name.erase(name.find_last_not_of(' ') + 1));
    }
    if (wanted.names.empty()) {
      throw std::runtime_error("tool source \"" + source +
                               "\": name at least one tool after the #.");
    }
  }
  return servers;
}

std::vector<Json> Narrow(std::vector<Json> tools, Wanted wanted) {
  std::string offered;
  std::vector<Json> kept;
  for (Json& tool : tools) {
    const std::string& name = TextMember(tool, "name");
    offered += (offered.empty() ? "" : ", ") + name;
    if (wanted.names.erase(name) > 0 || wanted.all) kept.push_back(std::move(tool));
  }
  if (wanted.names.empty()) return kept;
  throw Failure(kFailed, "has no tool \"" + *wanted.names.begin() + "\". It has: " + offered + ".");
}

Tool Offer(const Json& tool) {
  Json schema = Member(tool, "inputSchema");
  // Providers refuse a whole request for one schema without these.
  if (!schema.is_object()) schema = Json::object();
  schema["type"] = "object";
  if (!Member(schema, "properties").is_object()) schema["properties"] = Json::object();
  const std::string& description = TextMember(tool, "description");
  return {TextMember(tool, "name"), description.empty() ? TextMember(tool, "title") : description,
          DumpJson(schema)};
}

asio::awaitable<ToolResult> CallTool(std::shared_ptr<Server> server, size_t index, Json arguments) {
  ToolResult failed{.error_kind = "failed"};
  try {
    const std::shared_ptr<Client> client = co_await ConnectedClient(*server);
    const Json result = co_await client->Call(server->tools[index], std::move(arguments));
    co_return ReadCallResult(result);
  } catch (const kj::Exception& refusal) {
    failed.error_message = ReasonOf(refusal);
  } catch (const Failure& failure) {
    failed.error_message = server->Explain(failure);
    if (failure.kind == kTimeout || failure.kind == kLost) {
      failed.error_kind = failure.kind == kTimeout ? "timeout" : "crashed";
      failed.error_message +=
          "\nThe call may have done all, part or none of its work, and was not sent again.";
    }
  }
  co_return failed;
}

class ToolProvider final : public rpc::ToolProvider::Server {
 public:
  ToolProvider(asio::io_context& io, std::shared_ptr<mcp::Server> server)
      : io_(io), server_(std::move(server)) {}

 protected:
  kj::Promise<void> call(CallContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const auto tool = std::ranges::find_if(server_->tools, [&](const Json& each) {
      return AsText(TextMember(each, "name")) == params.getTool();
    });
    KJ_REQUIRE(tool != server_->tools.end());
    auto work =
        CallTool(server_, tool - server_->tools.begin(), ParseJson(params.getArguments().cStr()));
    return rpc::Spawn(io_, std::move(work)).then([context](ToolResult result) mutable {
      auto wire = context.getResults().initResult();
      if (result.ok()) return wire.setValue(AsText(result.value));
      auto error = wire.initError();
      error.setKind(AsText(result.error_kind));
      error.setMessage(AsText(result.error_message));
    });
  }

 private:
  asio::io_context& io_;
  std::shared_ptr<mcp::Server> server_;
};

// The client has its own copy of the settings, since it may connect again later.
Client OpenClient(asio::io_context& io, HttpClient& http, rpc::McpServer::Reader settings) {
  const auto kept = std::make_shared<capnp::MallocMessageBuilder>();
  kept->setRoot(settings);
  const auto open = [&io, &http, kept] {
    const auto server = kept->getRoot<rpc::McpServer>().asReader();
    return server.isHttp() ? OpenHttp(io, http, server.getHttp())
                           : OpenStdio(io, server.getStdio());
  };
  return {open, settings.isHttp(), settings.getTimeoutSeconds()};
}

asio::awaitable<void> Connect(Server& server, Wanted wanted) {
  try {
    if (!server.journal) co_await server.client->Connect();
    const std::shared_ptr<Client> client = co_await ConnectedClient(server);
    std::vector<Json> tools = co_await client->ListTools();
    server.tools = Narrow(std::move(tools), std::move(wanted));
  } catch (const Failure& failure) {
    throw std::runtime_error(server.Explain(failure));
  }
}

asio::awaitable<std::string> Describe(std::shared_ptr<Server> server) {
  const Wanted every{.all = true};
  co_await Connect(*server, every);
  Json tools = Json::array();
  for (const Json& listed : server->tools) {
    const Tool tool = Offer(listed);
    tools.push_back({{"name", tool.name},
                     {"description", tool.description},
                     {"input_schema", Verbatim(tool.input_schema)}});
  }
  co_return DumpJson(tools);
}

kj::Promise<void> Register(asio::io_context& io, std::shared_ptr<Server> server,
                           rpc::Run::Client& run, Toolbox& toolbox) {
  auto request = run.addToolsRequest();
  auto wire = request.initTools(server->tools.size());
  for (unsigned i = 0; i < wire.size(); ++i) {
    const Tool tool = Offer(server->tools[i]);
    wire[i].setName(AsText(tool.name));
    wire[i].setInputSchema(AsText(tool.input_schema));
    wire[i].setSource(AsText(server->id));
    wire[i].setDescription(AsText(tool.description));
    toolbox.CheckFree(tool.name);
  }
  request.setProvider(kj::heap<ToolProvider>(io, std::move(server)));
  return request.send().then([&toolbox](auto added) {
    for (const auto tool : added.getTools()) {
      toolbox.Add({tool.getName(), tool.getDescription(), tool.getInputSchema()});
    }
  });
}

}  // namespace

std::vector<std::string> OtherSources(std::vector<std::string> sources) {
  std::erase_if(sources, [](const std::string& source) { return ServerOf(source).has_value(); });
  return sources;
}

asio::awaitable<void> AddServers(HttpClient& http, const std::vector<std::string>& sources,
                                 bool node_times_calls, rpc::Run::Client run,
                                 rpc::Journal::Client journal, Toolbox& toolbox) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  auto& io = static_cast<asio::io_context&>(executor.context());
  const auto servers = ReadSources(sources);
  for (const auto& entry : servers) {
    const auto server = std::make_shared<Server>(Server{.id = entry.first, .journal = journal});
    server->open = [&io, &http, node_times_calls](rpc::McpServer::Reader settings) {
      Client client = OpenClient(io, http, settings);
      if (node_times_calls) client.LeaveCallsUntimed();
      return client;
    };
    co_await Connect(*server, entry.second);
    co_await rpc::Await(Register(io, server, run, toolbox));
  }
}

asio::awaitable<std::string> DescribeTools(asio::io_context& io, HttpClient& http, std::string id,
                                           rpc::McpServer::Reader settings) {
  const auto client = std::make_shared<Client>(OpenClient(io, http, settings));
  return Describe(std::make_shared<Server>(Server{.id = std::move(id), .client = client}));
}

}  // namespace splox::loop::mcp
