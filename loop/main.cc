// splox-loop: serves the Engine of rpc/engine.capnp to the supervisor that started it.

#include "base/log.h"
#include "loop/events.h"
#include "loop/image_scaler.h"
#include "loop/mcp/servers.h"
#include "loop/models.h"
#include "loop/run.h"
#include "rpc/cancellation.h"
#include "rpc/child_main.h"

namespace splox::loop {
namespace {

class EngineServer final : public rpc::Engine::Server {
 public:
  explicit EngineServer(asio::io_context& io) : io_(io), http_(io) {}

 protected:
  kj::Promise<void> answer(AnswerContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const auto request = params.getRequest();
    Task task{.run = params.getId(),
              .chat = request.getChat(),
              .user_id = request.getUserId(),
              .message = FromWire(request.getMessage()),
              .output_schema = request.getOutputSchema(),
              .program = request.getProgram(),
              .agent = request.getAgent(),
              .overrides = {.provider = request.getProvider(), .model = request.getModel()},
              .max_iterations = request.getMaxIterations(),
              .checkpoints = params.getCheckpoints(),
              .spawned = params.getSpawned()};
    auto work = Answer(http_, std::move(task), params.getRun(), params.getJournal());
    context.releaseParams();
    return rpc::Spawn(io_, std::move(work)).then([context](Outcome outcome) mutable {
      auto result = context.getResults().initOutcome();
      result.setStatus(outcome.status);
      result.setText(AsText(outcome.text));
      result.setError(AsText(outcome.error));
      result.setErrorKind(outcome.error_kind);
    });
  }

  kj::Promise<void> complete(CompleteContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const ModelChoice choice{params.getName(), params.getEndpoint(), params.getModel()};
    auto work = AskOnce(http_, ReadProvider(choice, "t.llm", params.getProvider()), choice.model,
                        FromWire(params.getPrompt()), params.getNeedsPrice(), params.getSpent());
    return rpc::Spawn(io_, std::move(work)).then([context](Message reply) mutable {
      context.getResults().setText(AsText(reply.text));
      context.getResults().setUsage(UsageText(reply.usage));
    });
  }

  kj::Promise<void> mcpTools(McpToolsContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    auto work = mcp::DescribeTools(io_, http_, params.getId(), params.getServer());
    return rpc::Spawn(io_, std::move(work)).then([context](std::string tools) mutable {
      context.getResults().setTools(AsText(tools));
    });
  }

 private:
  asio::io_context& io_;
  HttpClient http_;
};

capnp::Capability::Client MakeEngine(asio::io_context& io) { return kj::heap<EngineServer>(io); }

}  // namespace
}  // namespace splox::loop

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == splox::loop::kScaleImageArgument)
    return splox::loop::RunImageScaler();
  splox::log::Start("splox-loop");
  return splox::rpc::ServeSupervisor({"splox-loop", splox::loop::MakeEngine});
}
