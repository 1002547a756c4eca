#include "supervisor/fleet/member_server.h"

#include <nlohmann/json.hpp>

#include "base/names.h"
#include "base/wording.h"
#include "rpc/cancellation.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kMostNamedFiles = 100;

// Tells the model which files its new sandbox lacks. The note is empty if the chat has called no
// tool, and so has made no file.
std::string NoteOfLostFiles(const std::vector<std::string>& messages) {
  bool has_calls = false;
  std::set<std::string> paths;
  for (const std::string& message : messages) {
    const std::string_view calls = MemberText(message, "calls");
    for (const Json& call : calls.starts_with('[') ? ParseJson(calls) : Json::array()) {
      has_calls = true;
      const Json& given = call.at("arguments");
      const Json arguments =
          given.is_string() ? Json::parse(given.get<std::string>(), nullptr, false) : given;
      const bool writes =
          call.at("name") == "compute_write_file" || call.at("name") == "compute_edit";
      if (writes && arguments.contains("path") && paths.size() < kMostNamedFiles)
        paths.insert(Abbreviate(Dump(arguments["path"])));
    }
  }
  if (!has_calls) return "";
  return "[This run goes on in another sandbox, which has only its image and a fresh copy of the "
         "harness. It lacks "
         "every file that the calls above made or changed, and their processes." +
         (paths.empty() ? "" : " Among those files: " + Join({paths.begin(), paths.end()}) + ".") +
         " What they did outside the sandbox stands.]";
}

class HoldServer final : public rpc::Hold::Server {
 public:
  HoldServer(Runs& runs, std::shared_ptr<Run> run, std::shared_ptr<Sandbox> lease)
      : runs_(runs), run_(std::move(run)), lease_(std::move(lease)) {}
  ~HoldServer() { runs_.End(run_, {"interrupted", "", "its node lost touch with the fleet"}); }

 protected:
  kj::Promise<void> confirm(ConfirmContext context) override {
    run_->events()->NoteCopied(context.getParams().getEvents());
    return kj::READY_NOW;
  }

 private:
  Runs& runs_;
  const std::shared_ptr<Run> run_;
  const std::shared_ptr<Sandbox> lease_;
};

class MemberServer final : public rpc::Member::Server {
 public:
  MemberServer(const MemberParts& parts, ClientPtr client)
      : parts_(parts), store_(parts.store), client_(std::move(client)) {}

 protected:
  kj::Promise<void> knows(KnowsContext context) override {
    const auto params = context.getParams();
    const std::string id = FromWire(params.getRun());
    const std::vector<RunRecord> found = store_.Runs({.id = id, .tenant = kFleetTenant});
    const uint64_t count = params.getEvents();
    context.getResults().setKnown(
        !found.empty() && found[0].chat == AsView(params.getChat()) && count > 0 &&
        store_.EventCount(id) == count &&
        MemberText(store_.Events(id, count - 1, count).at(0), "time") ==
            std::to_string(params.getTime()) &&
        (!params.getAsLast() || store_.LastRunOf(found[0].chat, kFleetTenant) == id));
    return kj::READY_NOW;
  }

  kj::Promise<void> adopt(AdoptContext context) override {
    const auto params = context.getParams();
    const std::string id = FromWire(params.getRun()),
                      chat = FromWire(params.getRequest().getChat());
    parts_.runs.RequireFreeChat(kFleetTenant, chat);
    std::vector<EventRecord> events;
    for (const auto event : params.getEvents()) {
      CheckJson(FromWire(event));
      events.push_back(EventRecord::Of(FromWire(event)));
    }
    if (events.empty() || events.back().type != rpc::NameOf(rpc::EventType::kRunFinished))
      Fail(id + " has not ended.");
    capnp::MallocMessageBuilder request;
    request.setRoot(params.getRequest());
    store_.database().Transact(Database::Commit::kWritten, [&] {
      std::vector<RunRecord> own = store_.Runs({.id = id});
      if (own.empty()) own.push_back({.sandbox_name = WithTenant("_elsewhere", kFleetTenant)});
      Forget(id);
      store_.AddRun({id, chat, own[0].sandbox_id, own[0].sandbox_name, Serialize(request), "",
                     FromWire(params.getFollows())});
      store_.AppendEvents(id, 0, events, ParseJson(MemberText(events.back().json, "status")));
    });
    return kj::READY_NOW;
  }

  kj::Promise<void> has(HasContext context) override {
    const std::string name = client_->Qualified(FromWire(context.getParams().getSandbox()));
    context.getResults().setHas(parts_.sandboxes.Has(name));
    return kj::READY_NOW;
  }

  kj::Promise<void> start(StartContext context) override { return Start(context); }
  Task<void> Start(StartContext context) {
    rpc::AllowCancellation(context);
    parts_.admission.RequireOpen();
    const auto params = context.getParams();
    const std::string id = FromWire(params.getRun()),
                      name = client_->Qualified(FromWire(params.getSandbox()));
    if (params.getMoved() && parts_.sandboxes.Has(name)) SetAside(parts_.sandboxes.Get(name));
    const bool existed = parts_.sandboxes.Has(name);
    if (existed && params.getOtherSpec()) {
      Fail(
          "the fleet's sandbox " + Quoted(WithoutTenant(name)) +
          " exists already, with another spec. Use it as it is with -s alone, or remove it on this "
          "node: splox-node sandbox rm " +
          name);
    }
    const std::shared_ptr<Sandbox> sandbox = co_await OpenSandbox(name, params.getSpec());
    auto awake = sandbox->WhenAwake([] {});
    co_await awake;
    std::shared_ptr<Run> run;
    if (params.getResume()) {
      run = Resume(*sandbox, id, params.getRequest(), !existed);
    } else {
      Forget(id);
      run = parts_.runs.StartAgent(*sandbox, params.getRequest(), id);
    }
    run->events()->NoteCopied(0);
    context.getResults().setCreated(!existed);
    context.getResults().setHold(kj::heap<HoldServer>(parts_.runs, run, sandbox));
    context.getResults().setRun(parts_.serve_run(client_, run));
    AuditEntry(client_->name, "startRun", sandbox.get())
        .Add("run", id)
        .Add("access", DescribeAccess(sandbox->spec()))
        .WriteTo(parts_.audit);
  }

 private:
  Task<std::shared_ptr<Sandbox>> OpenSandbox(std::string name, rpc::SandboxSpec::Reader wire) {
    if (parts_.sandboxes.Has(name)) co_return parts_.sandboxes.Get(name);
    const Spec asked = ReadSpec(wire);
    if (asked.harness || !asked.mounts.empty() || asked.harness_git.url.empty()) {
      Fail("a fleet's new sandbox needs a harness from --harness-git URL, and can mount nothing.");
    }
    const Grants& grants = parts_.tenants.GrantsOf(kFleetTenant);
    CheckAsked(grants, asked);
    const Defaulted filled = co_await parts_.harness_defaults.FillIn(kFleetTenant, asked, "");
    CheckAsked(grants, filled.spec);
    auto made = name.empty() ? parts_.sandboxes.CreateEphemeral(filled.spec, {kFleetTenant})
                             : parts_.sandboxes.CreateNamed(name, filled.spec);
    co_return co_await made;
  }

  // Renames the copy of a sandbox that this node had before the sandbox went on elsewhere.
  void SetAside(const std::shared_ptr<Sandbox>& stale) {
    const std::string base = WithoutTenant(stale->name()).substr(0, 50);
    parts_.sandboxes.Rename(stale, WithTenant(base + "-left-" + RandomId(3), kFleetTenant));
  }

  std::shared_ptr<Run> Resume(Sandbox& sandbox, const std::string& id,
                              rpc::RunRequest::Reader request, bool is_new) {
    const RunRecord record = parts_.runs.Record(id, kFleetTenant);
    const bool has_begun = !store_.RunMessages(id).empty();
    const bool lacks_files = is_new || (has_begun && record.sandbox_id != sandbox.id());
    const std::string note =
        lacks_files ? NoteOfLostFiles(store_.ChatMessages(record.chat, kFleetTenant)) : "";
    store_.MoveRun(id, sandbox.id(), sandbox.name(), sandbox.memory_scope());
    if (record.sandbox_id != sandbox.id()) store_.checkpoints().ForgetSteps(id);
    std::shared_ptr<Run> run = parts_.runs.Resume(
        sandbox, record, {request.getTimeoutSeconds(), request.getMaxIterations()});
    run->has_moved = lacks_files;
    if (note.empty()) return run;
    const auto said = [](const std::string& text) {
      return Dump({{"type", rpc::NameOf(rpc::EventType::kMessage)},
                   {"role", rpc::NameOf(rpc::MessageRole::kUser)},
                   {"text", text}});
    };
    // splox-loop stores the user's message only if the run has no messages yet.
    run->events()->Append(has_begun
                              ? std::vector{said(note)}
                              : std::vector{said(note), said(FromWire(request.getMessage()))});
    return run;
  }

  // Deletes what this node stored of a run before the fleet gave that run to another node.
  void Forget(const std::string& id) {
    CheckName("run", id);
    const std::vector<RunRecord> found = store_.Runs({.id = id});
    if (found.empty()) return;
    if (TenantOf(found[0].sandbox_name) != kFleetTenant)
      Fail("this node has a run " + id + " of its own.");
    if (parts_.runs.Find(id)) FailForNow(id + " is still ending here.");
    store_.DeleteRun(id);
  }

  const MemberParts parts_;
  Store& store_;
  const ClientPtr client_;
};

}  // namespace

rpc::Member::Client ServeMember(const MemberParts& parts, ClientPtr client) {
  return kj::heap<MemberServer>(parts, std::move(client));
}

}  // namespace splox
