#include "guest/init/worker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/descriptors.h"
#include "guest/init/children.h"
#include "guest/init/oom_score.h"
#include "guest/init/output_pipe.h"
#include "guest/init/spawn.h"
#include "guest/init/streams.h"
#include "guest/sessions/job.h"
#include "guest/sessions/job_tools.h"
#include "guest/tools/files/in_place.h"
#include "guest/tools/table.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/symptoms.h"

namespace splox::jail {
namespace {

constexpr int kSocket = 3;

class Worker {
 public:
  void Serve() {
    UndoInterruptedWrites();  // The sandbox may have been killed during a write.
    for (;;) {
      WorkerRequest request;
      std::vector<Fd> attached;
      // Waits in poll, because a worker that waited in the read itself would be woken when the
      // supervisor takes its reply.
      pollfd arrival{kSocket, POLLIN};
      poll(&arrival, 1, -1);
      if (!ReceiveFrame(kSocket, request, attached)) return;
      UndoInterruptedWrites();  // Pid 1 may not have undone them yet.
      // Any other request was meant for a command that has ended meanwhile.
      if (request.has_tool()) {
        if (!Answer(request.tool(), std::move(attached))) return;
      } else if (request.has_exec()) {
        if (!Execute(request.exec(), std::move(attached))) return;
      }
    }
  }

 private:
  // Like Execute, returns whether the worker can take another request.
  bool Answer(const ToolCall& request, std::vector<Fd> attached) {
    WorkerReply reply;
    *reply.mutable_answer() = AnswerCall(request, std::move(attached), kSocket, children_);
    // Retires if the tool's programs left processes running, since those must not count among the
    // next command's descendants.
    reply.set_retired(!ReapChildren(children_).none_left);
    SendFrame(kSocket, reply);
    return !reply.retired();
  }

  // Returns whether the worker can take another request.
  bool Execute(const Exec& exec, std::vector<Fd> attached) {
    Streams streams = exec.capture_bytes() > 0
                          ? Streams::Captured(exec, null_, kSocket)
                          : Streams::Attached(exec, std::move(attached), null_);
    WorkerReply reply;
    auto spawned = Spawn(exec, streams.numbered);
    // The worker keeps the captured pipes open, so that the command's exit wakes it once and not
    // three times.
    if (streams.captures.empty()) streams.given.clear();
    if (const pid_t* pid = std::get_if<pid_t>(&spawned)) {
      if (exec.reports_pid()) {
        reply.set_started(*pid);
        SendFrame(kSocket, reply);
      }
      reply.set_retired(AwaitEnd(exec, *pid, streams, *reply.mutable_ended()));
      streams.given.clear();
      streams.EndRelays();
      streams.FlushRelays(/*waits=*/false);
      reply.mutable_ended()->set_closes_output(!streams.relays.empty());
      if (streams.terminal) HangUp(streams, reply.ended().killed());
      if (std::ranges::any_of(streams.outputs, HasWriters)) reply.set_retired(true);
      CollectOutput(streams, *reply.mutable_ended());
      NoteFullness(*reply.mutable_ended()->mutable_symptoms());
    } else {
      *reply.mutable_not_started() = std::get<NotStarted>(std::move(spawned));
    }
    SendFrame(kSocket, reply);
    if (reply.has_ended()) streams.FlushRelays(/*waits=*/true);
    if (reply.retired()) Retire(streams);
    return !reply.retired();
  }

  // Returns whether the command left descendants behind.
  bool AwaitEnd(const Exec& exec, pid_t pid, Streams& streams, Ended& ended) {
    const Deadline age(0);
    std::vector<pollfd> events{{children_, POLLIN}, {kSocket, POLLIN}};
    for (size_t i = 0; i < streams.captures.size(); ++i) {
      events.push_back({streams.outputs[i], POLLIN});
    }
    for (;;) {
      if (!streams.Poll(events)) continue;
      for (size_t i = 0; i < streams.captures.size(); ++i) {
        if (events[2 + i].revents != 0)
          ReadInto(streams.captures[i], streams.outputs[i], &streams.backlog);
      }
      if (events[0].revents != 0) {
        if (const Reaped reaped = ReapChildren(children_, pid); reaped.status) {
          ended.set_wait_status(*reaped.status);
          return !reaped.none_left;
        }
      }
      if (events[1].revents == 0) continue;
      const WorkerRequest request = HandleRequest(pid, streams);
      if (request.has_keep_as_job())
        BecomeJob(request.keep_as_job(), {pid, exec.script(), age}, streams);
      if (request.kill()) {
        KillDescendants();
        ended.set_wait_status(SIGKILL);
        ended.set_killed(true);
        return false;
      }
    }
  }

  [[noreturn]] void BecomeJob(const ToolCall& request, SlowCommand command, Streams& streams) {
    KJ_ON_SCOPE_FAILURE(KillDescendants());  // Nothing else would ever know of them.
    Call call(request, {}, kSocket, children_);
    Session session = RegisterAsJob(call);
    if (streams.feed) streams.feed->Finish();
    streams.given.clear();
    command.outputs = std::move(streams.outputs);
    command.captures = std::move(streams.captures);
    command.backlog = std::move(streams.backlog);
    ServeSlowCommand(session, std::move(command), request, Fd(kSocket));
    _exit(0);
  }

  static void HangUp(Streams& streams, bool killed) {
    if (killed) streams.terminal->Relay();
    while (!killed && !streams.terminal->Drain(kSocket)) killed = HandleRequest(0, streams).kill();
    streams.terminal = nullptr;
  }

  // Receives the supervisor's next request and returns it. If the supervisor has left, the result
  // is a request to kill. Signals and new terminal sizes are passed on here.
  static WorkerRequest HandleRequest(pid_t group, Streams& streams) {
    WorkerRequest request;
    std::vector<Fd> attached;
    if (!ReceiveFrame(kSocket, request, attached)) request.set_kill(true);
    if (request.has_resize() && streams.terminal) streams.terminal->Resize(request.resize());
    if (request.has_signal() && group != 0) kill(-group, request.signal());
    return request;
  }

  static void CollectOutput(Streams& streams, Ended& ended) {
    std::string* const texts[] = {ended.mutable_out(), ended.mutable_err()};
    for (size_t i = 0; i < streams.captures.size(); ++i) {
      ReadRestInto(streams.captures[i], streams.outputs[i]);
      auto [text, omitted_bytes] = streams.captures[i].Finish();
      *texts[i] = std::move(text);
      ended.set_omitted_bytes(ended.omitted_bytes() + omitted_bytes);
    }
    if (streams.feed) streams.feed->Finish();
  }

  void Retire(Streams& streams) {
    ReadAll(kSocket);  // The supervisor may be reading the pipes until it closes the socket.
    DiscardUntilClosed(streams.outputs, children_);
  }

  const Fd null_ = Open("/dev/null", O_RDWR);
  const Fd children_ = WatchChildren();
};

}  // namespace

void RunWorker(int socket) {
  dup2(socket, kSocket);
  close_range(kSocket + 1, ~0U, 0);
  prctl(PR_SET_NAME, "splox-worker");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  try {
    RaiseOomScoreAboveInit();
    Worker().Serve();
  } catch (...) {
    WorkerReply reply;
    reply.mutable_not_started()->set_message(CurrentFailure());
    reply.set_retired(true);
    SendFrame(kSocket, reply);
  }
  _exit(0);
}

}  // namespace splox::jail
