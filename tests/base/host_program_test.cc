#include "base/host_program.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"

namespace splox {
namespace {

TEST(HostProgramTest, AScriptGetsItsDirectoryAProcessGroupAndNoOtherDescriptor) {
  const std::string script = testing::TempDir() + "script-" + std::to_string(getpid());
  KJ_DEFER(unlink(script.c_str()));
  const Fd inheritable(open("/dev/null", O_RDONLY));
  ASSERT_TRUE(WriteAll(Open(script, O_WRONLY | O_CREAT, 0700),
                       "#!/bin/sh\npwd; test -e /proc/self/fd/$1 || echo closed\n"));
  Pipe output = MakePipe();
  const pid_t pid = StartHostProgram({.executable = HostProgram::kByPath,
                                      .argv = {script, std::to_string(inheritable.get())},
                                      .fds = {inheritable, output.write},
                                      .own = HostProgram::Own::kProcessGroup,
                                      .directory = "/proc"});
  output.write = nullptr;
  EXPECT_EQ(ReadAll(output.read), "/proc\nclosed\n");
  EXPECT_EQ(getpgid(pid), pid);
  EXPECT_EQ(getsid(pid), getsid(0));
  waitpid(pid, nullptr, 0);
}

TEST(HostProgramTest, AMissingProgramIsNamed) {
  std::string failure;
  try {
    StartHostProgram({.executable = HostProgram::kByPath, .argv = {"/no/such"}});
  } catch (...) {
    failure = CurrentFailure();
  }
  EXPECT_EQ(failure, "cannot run /no/such: No such file or directory");
}

}  // namespace
}  // namespace splox
