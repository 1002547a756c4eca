#include "cli/images/making.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <utility>

#include "base/descriptors.h"
#include "base/errors.h"
#include "cli/images/image_reports.h"
#include "cli/images/known_layers.h"
#include "cli/program.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"
#include "cli/streams/progress_bar.h"
#include "cli/streams/relay.h"

namespace splox::cli {
namespace {

struct Interrupted {
  int signal;
};

// The program that writes an archive. The destructor ends it and deletes its scratch directory.
class Producer {
 public:
  Producer(Connection& connection, ImageSource source, int archive) : name_(source.program) {
    if (source.needs_scratch) {
      const char* given = getenv("TMPDIR");
      scratch_ = Absolute(given != nullptr && *given != '\0' ? given : "/var/tmp") / "splox-XXXXXX";
      if (mkdtemp(scratch_.data()) == nullptr) FailWithErrno("create", scratch_);
      source.argv.push_back(scratch_);
      if (!source.inspect.empty()) StandInForKnownLayers(connection, source, scratch_ + "/layout");
    }
    pid_ = Program(source.argv).Spawn(Program::Own::kProcessGroup, {-1, archive, STDERR_FILENO});
    ended_ = TryOpenProcess(pid_);
  }

  ~Producer() noexcept {
    if (pid_ > 0 && kill(-pid_, SIGTERM) == 0) Reap(pid_);
    if (std::error_code ignored; !scratch_.empty()) std::filesystem::remove_all(scratch_, ignored);
  }

  kj::Promise<void> WhenEnded(Connection& connection) { return connection.OnReadable(ended_); }

  // A failure counts even if the program wrote an archive, because tar leaves out what it cannot
  // read.
  void RequireSuccess() {
    const int status = Reap(std::exchange(pid_, 0));
    if (status == 0) return;
    throw std::runtime_error(name_ + " failed with status " + std::to_string(status) +
                             ", so there is no image.");
  }

 private:
  std::string name_;
  std::string scratch_;
  pid_t pid_ = 0;
  kj::AutoCloseFd ended_;
};

class Maker {
 public:
  explicit Maker(const Arguments& arguments)
      : connection(Connection::Reach(arguments)), json_(arguments.json()), bar_(!json_) {
    auto first = kj::newPromiseAndFulfiller<void>();
    interrupted_ = first.promise.fork();
    auto note = [this, fulfiller = kj::mv(first.fulfiller)](int number) mutable {
      signal_ = number;
      fulfiller->fulfill();
    };
    Detach(connection.OnSecondSignal({SIGINT, SIGTERM, SIGHUP}, kj::mv(note)).then([](int number) {
      _exit(128 + number);
    }));
  }

  // Shows the progress meanwhile, unless another program does.
  void Await(kj::Promise<void> work, bool shows = true) {
    if (shows) work = work.exclusiveJoin(ShowProgress());
    KJ_DEFER(bar_.Erase());
    connection.Wait(work.exclusiveJoin(interrupted_.addBranch()));
    if (signal_ != 0) throw Interrupted{signal_};
  }

  void Keep() {
    Await(job.keepRequest().send().then([this](auto kept) {
      bar_.End();
      for (const auto warning : kept.getWarnings()) Notify("warning: " + std::string(warning));
      report_ = ReportImage(kept.getImage(), json_);
    }));
    Print(report_);
  }

  Connection& connection;
  rpc::ImageJob::Client job = nullptr;
  int file = -1;  // The archive, if its position tells how much has been sent.

 private:
  kj::Promise<void> ShowProgress() {
    return connection.timer()
        .afterDelay(100 * kj::MILLISECONDS)
        .then([this]() -> kj::Promise<capnp::Response<rpc::ImageJob::ProgressResults>> {
          return job.progressRequest().send();
        })
        .then([this](auto progress) {
          const std::string step = progress.getStep();
          struct stat status {};
          if (step == "Unpacking" && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
            bar_.ShowStep(step, lseek(file, 0, SEEK_CUR), status.st_size);
          } else {
            bar_.ShowStep(step, progress.getBytes(), progress.getTotalBytes());
          }
          return ShowProgress();
        });
  }

  const bool json_;
  ProgressBar bar_;
  std::string report_;
  int signal_ = 0;
  kj::ForkedPromise<void> interrupted_ = nullptr;
};

// The descriptors stay open and the upload alive, since its thread may be blocked until we exit.
void Import(const Arguments& arguments, const std::string& name, const ImageSource& source) {
  Pipe pipe = MakePipe();
  const int archive = source.argv.empty() ? OpenArchive(source.file) : pipe.read.release();
  Maker maker(arguments);
  auto request = maker.connection.node().importImageRequest();
  request.setName(name);
  request.setSource(source.note);
  request.setTag(arguments.Text("--tag"));
  auto started = maker.connection.Wait(request.send());
  maker.job = started.getJob();
  maker.file = archive;

  static Upload& upload = *new Upload(archive, [note = source.note](int error) {
    Notify("cannot read " + note + ": " + strerror(error));
    _exit(1);
  });
  Detach(upload.SendTo(started.getArchive()));
  if (!source.argv.empty()) {
    // While we hold the pipe open the node sees no end, so the program's failure is the one shown.
    Producer producer(maker.connection, source, pipe.write);
    auto refused = maker.job.waitRequest().send().then(
        [](auto&&) -> kj::Promise<void> { return kj::NEVER_DONE; });
    maker.Await(producer.WhenEnded(maker.connection).exclusiveJoin(kj::mv(refused)),
                !source.has_own_progress);
    producer.RequireSuccess();
    pipe.write = nullptr;
  }
  maker.Keep();
}

template <typename Work>
int UnlessInterrupted(Work work) {
  try {
    work();
    return 0;
  } catch (const Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }
}

}  // namespace

int ImportImage(const Arguments& arguments, const std::string& name, const ImageSource& source) {
  return UnlessInterrupted([&] { Import(arguments, name, source); });
}

int CommitImage(const Arguments& arguments, const std::string& sandbox, const std::string& name) {
  return UnlessInterrupted([&] {
    Maker maker(arguments);
    auto request = GetSandbox(maker.connection.node(), sandbox).commitRequest();
    request.setImage(name);
    maker.job = maker.connection.Wait(request.send()).getJob();
    maker.Keep();
  });
}

}  // namespace splox::cli
