#include "supervisor/api/servers/run_send.h"

#include "base/ascii.h"
#include "base/random.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/runs/attachments.h"
#include "supervisor/store/tenant_names.h"
#include "supervisor/tools/attached_files.h"

namespace splox {
namespace {

constexpr size_t kLongestSentMessage = 1 << 20;

std::string EncodeSentMessage(const std::string& id, const std::string& text,
                              const std::string& attachments) {
  std::string event =
      rpc::EncodeEvent(rpc::EventType::kMessageSent,
                       {{"id", EncodeJsonString(id)}, {"text", EncodeJsonString(text)}});
  if (attachments.empty()) return event;
  return WithMember(std::move(event), "attachments", attachments);
}

// The files come first, so that a message is accepted only if the paths that it names exist.
Task<void> StoreSentMessage(Node& node, Run& run, std::string event, bool& is_stored) {
  run.sent().RequireRoom(event.size());
  co_await PlaceAttachments(run, std::string(MemberText(event, "attachments")));
  do {
    co_await run.sent().WhenUnsealed();
    co_await node.store.database().WhenWritable();
  } while (run.sent().is_sealed());
  run.events()->Append({event});
  is_stored = true;
  run.sent().Add(std::move(event));
}

}  // namespace

Task<std::string> SendToRun(Node& node, std::shared_ptr<Run> run,
                            rpc::Run::SendParams::Reader params) {
  if (run->events() == nullptr) Fail(run->id() + " has no agent that could read a message.");
  if (params.getMessage().size() > kLongestSentMessage) {
    Fail("a message to a run in progress is at most 1 MiB. Attach a longer text as a file.");
  }
  const std::string text = run->Outgoing(FromWire(params.getMessage()));
  if (IsBlank(text)) Fail("the message is empty.");
  node.store.database().RequireNoFailedSync();
  const std::string id = "msg_" + RandomId(8);
  std::string event =
      EncodeSentMessage(id, text, EncodeAttachments(params.getAttachments(), run->sandbox()));

  bool is_stored = false;
  const auto store = [&] {
    return StoreSentMessage(node, *run, std::move(event), is_stored).Promise();
  };
  try {
    auto stored = run->Tie<void>([&] { return run->sent().InTurn(store); });
    co_await stored;
  } catch (const kj::Exception&) {
    if (!run->ended()) throw;
    if (!is_stored) RefuseToSendToEnded(node.runs.Record(run->id()));
  }
  co_await node.store.database().Sync(node.loop);
  co_await run->events()->WhenCopied();
  co_return id;
}

void RefuseToSendToEnded(const RunRecord& record) {
  const bool is_ephemeral = record.sandbox_name.starts_with('_');
  Fail(record.id + " has ended (" + record.status +
       "), so the message was not sent. To go on with its chat: splox-node run " +
       (is_ephemeral ? "--harness DIR" : "-s " + WithoutTenant(record.sandbox_name)) + " --chat " +
       record.chat + " MESSAGE");
}

}  // namespace splox
