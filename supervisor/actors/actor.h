// An actor: an agent with a name, a sandbox and a mailbox, whose messages become runs one at a
// time.
#pragma once

#include "supervisor/actors/spec.h"
#include "supervisor/runs/admission.h"
#include "supervisor/runs/runs.h"
#include "supervisor/store/mail.h"

namespace splox {

// Answers the letters of one mailbox in order, and fills it by its schedules. No method flushes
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
    Letter letter;
    bool repeated;
  };

  Actor(const Parts& parts, ActorRecord record);
  ~Actor() noexcept = default;

  const ActorRecord& record() const { return record_; }
  const ActorSpec& spec() const { return spec_; }
  Mail& mail() { return mail_; }
  std::string state();
  const std::string& error() const { return record_.error.empty() ? trouble_ : record_.error; }

  // It has work to do, now or by a schedule.
  bool needs_node();

  // Takes effect from the next letter on.
  void Change(ActorRecord record);

  Delivery Deliver(const std::string& message, const std::string& source, const std::string& key);
  void Withdraw(int64_t id);
  void Halt(const std::string& how, const std::string& error = "");  // Empty starts it.

  // Cancels its run. After this, it refuses every call.
  void Remove();
  void RequirePresent() const;

  // Fails if there is none.
  Letter Find(int64_t id);

  // Returns the letter once it is closed, or with `until_run` once its run is in progress.
  Task<Letter> Await(int64_t id, bool until_run);

 private:
  void Load();
  Task<void> Work();
  Task<void> Answer(Letter letter);
  Task<std::shared_ptr<Run>> Launch(Letter& letter);
  void Close(Letter letter, const std::string& status);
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
