// splox-jail: the launcher of one sandbox, whose child stays on as that sandbox's pid 1.
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "guest/init/init.h"
#include "guest/init/login.h"
#include "guest/sudo/sudo.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/launch.pb.h"
#include "jail/setup/launcher.h"
#include "jail/setup/root.h"
#include "jail/subcommands.h"

int main(int argc, char** argv) {
  using namespace splox;
  constexpr int kControl = 3;
  if (argc > 0 && strcmp(basename(argv[0]), "sudo") == 0) return jail::RunSudo(argc, argv);
  prctl(PR_SET_NAME, "splox-jail");
  if (argc > 1) {
    const int status = jail::RunSubcommand(std::vector<std::string>(argv + 1, argv + argc));
    if (status != 2) return status;
  }

  jail::LaunchSpec spec;
  std::vector<Fd> attached;
  if (!jail::ReceiveFrame(kControl, spec, attached) || attached.size() != 1U + spec.has_disk()) {
    fputs("splox-jail is started by the supervisor; run splox-node instead.\n", stderr);
    return 2;
  }
  try {
    jail::SetOwnLogin(jail::LoginOf(spec));
    jail::Launch(spec, kControl, std::move(attached[0]),
                 spec.has_disk() ? std::move(attached[1]) : Fd(), jail::RunInit);
    _exit(0);
  } catch (...) {
    jail::InitReport report;
    report.set_failure(CurrentFailure());
    jail::SendFrame(kControl, report);
    _exit(1);
  }
}
