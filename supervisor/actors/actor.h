// An actor: an agent with a name, a sandbox and a mailbox, whose messages become runs one at a
// time.
#pragma once

#include "supervisor/actors/spec.h"
#include "supervisor/runs/admission.h"
#include "supervisor/runs/runs.h"
#include "supervisor/store/mail.h"

namespace splox {

// Answers the messages of one mailbox in order, and adds those of its schedules. No method flushes
// what it changes, so a caller acknowledges that only after Database::Sync.
class Actor {
 public:
  struct Parts {
    EventLoop& loop;
    const Config& config;
    Store& store;
    Space& space;
    NodeEvents& events;
    AuditLog& audit;
    Tenants& tenants;
    Sandboxes& sandboxes;
    const Admission& admission;
    Runs& runs;
  };

  struct Delivery {
    ActorMessage message;
    bool repeated;
  };

  Actor(const Parts& parts, ActorRecord record);
  ~Actor() noexcept = default;

  const ActorRecord& record() const { return record_; }
  const ActorSpec& spec() const { return spec_; }
  Mail& mail() { return mail_; }
  std::string state();
  const std::string& error() const { return record_.error.empty() ? trouble_ : record_.error; }

  // Whether the node must keep running, because the actor has messages or a schedule.
  bool needs_node();

  // Takes the state of its stored record. If that cannot be used, the actor has failed.
  void Restore(ActorRecord stored);

  // The change takes effect from the next message on.
  void Change(ActorRecord record);

  Delivery Deliver(const std::string& text, const std::string& source, const std::string& key);
  void Withdraw(int64_t id);

  // Withdraws a message whose sender is told that it has not arrived, and may send it again.
  void UndoDelivery(int64_t id);

  // `how` is "stopped" or "failed". Empty text starts the actor again.
  void Halt(const std::string& how, const std::string& error = "");

  // Deletes the actor's records and cancels its run. After this, the actor refuses every call.
  void Remove();
  void RequirePresent() const;

  // Fails if the actor has no such message.
  ActorMessage Find(int64_t id);

  // Returns the message once it is closed, or with `until_run` once its run is in progress.
  Task<ActorMessage> Await(int64_t id, bool until_run);

 private:
  void Load();
  Task<void> Work();
  Task<void> Answer(ActorMessage message);
  Task<std::shared_ptr<Run>> Launch(ActorMessage& message);
  void Close(ActorMessage message, const std::string& status);
  Task<void> KeepSchedules();
  int64_t FireIfDue(const Trigger& trigger);
  kj::Promise<void> WhenChanged(double at_most_seconds = 0);
  void Wake();

  const Parts parts_;
  Mail mail_;
  ActorRecord record_;
  ActorSpec spec_;
  std::string trouble_;  // Why its next run waits.
  int64_t restart_at_ = 0;
  bool removed_ = false;
  kj::Own<kj::PromiseFulfiller<void>> change_;
  kj::ForkedPromise<void> changed_ = nullptr;
  kj::Promise<void> working_ = nullptr;
  kj::Promise<void> scheduling_ = nullptr;
};

}  // namespace splox
