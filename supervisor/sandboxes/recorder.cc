#include "supervisor/sandboxes/recorder.h"

#include "base/json_text.h"
#include "base/log.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

SandboxRecord SandboxRecorder::NewRecord() const {
  const Sandbox::Identity& own = sandbox_.identity();
  return {own.id,    own.name, SerializeSpec(sandbox_.spec()), own.created_at, false,
          "running", own.id};
}

void SandboxRecorder::Want(const char* wanted) {
  try {
    if (!sandbox_.identity().ephemeral) store_.WantSandbox(sandbox_.id(), wanted);
  } catch (...) {
    log::Error("cannot record that sandbox ", sandbox_.name(), " is ", wanted, ": ",
               CurrentFailure());
  }
}

// The change comes before its record, because a full disk must not keep a network open.
void SandboxRecorder::RecordSpec() {
  try {
    space_.Balance();
    if (sandbox_.identity().ephemeral) return;
    store_.ChangeSandbox(sandbox_.id(), SerializeSpec(sandbox_.spec()));
  } catch (...) {
    Fail("the change holds only until the node restarts, since it was not recorded: " +
         CurrentFailure());
  }
}

void SandboxRecorder::Announce(const std::string& what, const std::string& reason) {
  if (sandbox_.identity().spare) return;
  std::string labels = "{}";
  for (const auto& [key, value] : sandbox_.spec().labels)
    labels = WithMember(std::move(labels), key, EncodeJsonString(value));
  std::string event = ObjectText({{"type", EncodeJsonString("sandbox." + what)},
                                  {"id", EncodeJsonString(sandbox_.id())},
                                  {"labels", labels}});
  if (!reason.empty()) event = WithMember(std::move(event), "reason", EncodeJsonString(reason));
  events_.Add(sandbox_.name(), std::move(event));
}

}  // namespace splox
