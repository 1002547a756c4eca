// The records that a sandbox sends to `splox-node cp`. It needs root, for chroot.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "base/descriptors.h"
#include "jail/protocol/tree/receiver.h"
#include "jail/protocol/tree/sender.h"
#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

namespace fs = std::filesystem;

// What there is, by path: a directory, a link's target, or a file's mode and bytes.
using Listing = std::map<fs::path, std::string>;

// Should the receiver ever follow a link, it still reaches nothing of the machine.
class ScratchRoot {
 public:
  ScratchRoot() {
    Expect(mkdtemp(path_.data()) != nullptr, "there is a temporary directory");
    Check(chroot(path_.c_str()), "confine the fuzz target, which needs root, to", path_);
  }

  ~ScratchRoot() {
    Expect(fchdir(real_root_) == 0 && chroot(".") == 0 && fchdir(cwd_) == 0, "there is a way back");
    fs::remove_all(path_);
  }

 private:
  std::string path_ = fs::temp_directory_path() / "splox-fuzz-XXXXXX";
  Fd real_root_ = Open("/", O_PATH);
  Fd cwd_ = Open(".", O_PATH);
};

Listing List(const fs::path& top) {
  Listing listing;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) {
    const auto mode = static_cast<mode_t>(entry.symlink_status().permissions());
    Expect((mode & (S_ISUID | S_ISGID)) == 0, "no set-id bit is kept");
    std::string& what = listing[entry.path().lexically_relative(top)];
    if (entry.is_symlink()) {
      what = "link " + fs::read_symlink(entry).string();
    } else {
      what =
          entry.is_directory() ? "directory" : std::to_string(mode) + " " + ReadFile(entry.path());
    }
  }
  return listing;
}

bool TryReceive(int stream, const std::string& into) {
  fs::create_directory(into);
  try {
    tree::Receive(stream, into, "copy");
    return true;
  } catch (const tree::StreamCut&) {
    return false;
  } catch (const kj::Exception&) {
    return false;
  }
}

void CheckRoundTrip(const Listing& received) {
  const Fd stream = MakeMemoryFile("tree", "");
  tree::Send("/into/copy", stream);
  lseek(stream, 0, SEEK_SET);
  Expect(TryReceive(stream, "/again") && List("/again") == received, "a copy of the copy is equal");
}

}  // namespace

void TestInput(std::string_view input) {
  const ScratchRoot root;
  fs::create_directory("/outside");
  std::ofstream("/outside/canary") << "untouched";
  const Listing before = List("/");

  const bool whole = TryReceive(MakeMemoryFile("tree", input), "/into");
  const Listing received = List("/into");
  for (const auto& [path, what] : received) {
    const std::string name = path.filename();
    Expect(*path.begin() == "copy", "the stream does not choose the copy's name");
    Expect(!name.starts_with(".splox-") || input.find(name) != std::string_view::npos,
           "no half-written file is left");
  }
  if (whole && !received.empty()) CheckRoundTrip(received);

  for (const char* ours : {"/into", "/again"}) fs::remove_all(ours);
  Expect(List("/") == before, "nothing is written outside the destination");
}

}  // namespace splox::fuzz
