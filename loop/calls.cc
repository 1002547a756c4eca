#include "loop/calls.h"

#include "loop/events.h"
#include "loop/history.h"

namespace splox::loop {
namespace {

ToolResult ReadResponse(rpc::Run::CallResults::Reader response) {
  const auto wire = response.getResult();
  ToolResult result = wire.isValue()
                          ? ReadToolValue(FromWire(wire.getValue()))
                          : ToolResult{.error_kind = FromWire(wire.getError().getKind()),
                                       .error_message = FromWire(wire.getError().getMessage())};
  result.shown = FromWire(response.getShown());
  return result;
}

// Makes the call unless it is refused, and stores its result as soon as there is one.
kj::Promise<Message> RunAndStore(RunState& state, const Call& call,
                                 const std::optional<ToolResult>& refusal) {
  using Clock = std::chrono::steady_clock;
  auto store = [&state, call, began = Clock::now()](ToolResult result) {
    const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
    state.failures.Note(call, result);
    state.store.Append(ResultEvent(call, result, took, state.iteration));
    Message message = ResultMessage(call.id, std::move(result));
    message.tag = state.window.Tag();
    return message;
  };
  if (refusal) return store(*refusal);
  auto request = state.run.callRequest();
  request.setTool(AsText(call.name));
  request.setArguments(AsText(call.arguments));
  if (!state.toolbox.IsAgent(call)) request.setTimeoutSeconds(state.agent.tool_timeout);
  return request.send()
      .then([](auto response) { return ReadResponse(response); })
      .then(kj::mv(store));
}

}  // namespace

asio::awaitable<void> MakeCalls(RunState& state, const std::vector<Call>& calls,
                                const std::vector<std::optional<ToolResult>>& refusals) {
  for (size_t next = 0; next < calls.size();) {
    co_await state.store.Flush();
    kj::Vector<kj::Promise<Message>> together;
    do {
      together.add(RunAndStore(state, calls[next], refusals[next]));
    } while (++next < calls.size() && state.toolbox.IsAgent(calls[next - 1]) &&
             state.toolbox.IsAgent(calls[next]));
    auto results = co_await rpc::Await(kj::joinPromises(together.releaseAsArray()));
    for (Message& result : results) state.window.Add(std::move(result));
  }
}

}  // namespace splox::loop
