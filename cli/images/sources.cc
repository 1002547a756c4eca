#include "cli/images/sources.h"

#include <fcntl.h>
#include <kj/io.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/errors.h"
#include "base/text.h"
#include "cli/failure.h"
#include "cli/node/locations.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

namespace fs = std::filesystem;

// skopeo cannot write to a pipe.
constexpr char kPull[] =
    R"("$1" copy --remove-signatures --retry-times=2 $3 --tmpdir="$4" \
  "$2" "oci:$4/layout:pulled" >&2 && exec tar --create --file - --directory "$4/layout" .)";
constexpr size_t kLargestRecipe = 1 << 20;

std::string FindPackaged(const std::string& program) {
  try {
    return FindProgram(program);
  } catch (const std::runtime_error&) {
    throw std::runtime_error("this needs " + program + ". Install the package " + program + ".");
  }
}

fs::path ShippedRecipes() { return OwnExecutable().parent_path() / "share/recipes"; }

fs::path FindRecipe(const std::string& given) {
  std::string names;
  for (const fs::path& recipe : fs::directory_iterator(ShippedRecipes())) {
    if (recipe.filename() == given) return recipe;
    names += recipe.filename().string() + ", ";
  }
  if (std::error_code error; fs::is_regular_file(given, error)) return given;
  throw BadValue("SOURCE", given, names + "a file with a recipe, or a directory with a Dockerfile");
}

std::vector<std::string> ReadRecipe(const fs::path& path) {
  const Fd file = CheckFd(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path.native());
  const std::string text = ReadInput(file, kLargestRecipe);
  if (text.size() > kLargestRecipe || text.find('\0') != std::string::npos) {
    throw std::runtime_error(path.string() + " is no recipe, which is UTF-8 text of at most 1 MiB");
  }
  std::vector<std::string> words;
  for (const std::string_view line : Lines(WithoutBom(text))) {
    const std::string_view word = TrimmedView(line);
    if (!word.empty() && !word.starts_with('#')) words.emplace_back(word);
  }
  return words;
}

}  // namespace

bool BuildsDockerfile(const Arguments& arguments) {
  const std::string given = arguments.Text("SOURCE");
  std::error_code error;
  const bool is_shipped =
      given.find('/') == std::string::npos && fs::is_regular_file(ShippedRecipes() / given, error);
  return fs::is_directory(given, error) && !is_shipped;
}

ImageSource SourceToImport(const Arguments& arguments) {
  const std::string given = arguments.Text("SOURCE");
  if (given == "-") return {"standard input", given};
  const fs::path path = Absolute(given);
  if (std::error_code error; !fs::is_directory(path, error)) return {path, path};
  return {.note = path,
          .argv = {FindPackaged("tar"), "--create", "--numeric-owner", "--one-file-system",
                   "--sparse", "--xattrs", "--xattrs-include=user.*", "--sort=name",
                   "--blocking-factor=256", "--file", "-", "--directory", path, "."},
          .program = "tar"};
}

ImageSource SourceToPull(const Arguments& arguments) {
  std::string reference = arguments.Text("REF");
  if (!reference.starts_with("docker://")) reference.insert(0, "docker://");
  std::string pinned = reference;  // skopeo takes a tag or a digest, and not both.
  if (const size_t at = pinned.find('@'); at != std::string::npos) {
    const size_t tag = pinned.find_last_of(":/", at);
    if (pinned[tag] == ':') pinned.erase(tag, at - tag);
  }
  ImageSource source{.note = reference,
                     .argv = {"/bin/sh", "-c", kPull, "sh", FindPackaged("skopeo"), pinned,
                              arguments.Has("--insecure") ? "--src-tls-verify=false" : ""},
                     .program = "skopeo",
                     .has_own_progress = true,
                     .needs_scratch = true,
                     .inspect = {FindPackaged("skopeo"), "inspect", "--no-tags"},
                     .reference = pinned};
  if (arguments.Has("--insecure")) source.inspect.emplace_back("--tls-verify=false");
  return source;
}

ImageSource SourceToBuild(const Arguments& arguments) {
  const std::string given = arguments.Text("SOURCE");
  if (fs::path(given).filename().string().find("Dockerfile") != std::string::npos)
    throw UsageError(
        "SOURCE is the directory with the files to copy. Name the Dockerfile with -f.");
  for (const Option& option : kDockerfileOptions) {
    if (arguments.Has(option.key()))
      throw UsageError(std::string(option.key()) + " is for a Dockerfile, and " + given +
                       " is no directory.");
  }
  ImageSource source{
      .note = "the recipe " + given, .program = "mmdebstrap", .has_own_progress = true};
  // With a mount namespace of its own, it leaves no mount behind however it ends.
  std::vector<std::string> options{"--mode=unshare", "--format=tar"}, places;
  for (std::string& word : ReadRecipe(FindRecipe(given))) {
    (word.starts_with('-') ? options : places).push_back(std::move(word));
  }
  if (places.empty())
    throw std::runtime_error(given + " needs a line with a suite, such as bookworm");
  if (arguments.Has("--mirror")) places.resize(1);
  places.insert(places.begin() + 1, "-");
  for (const std::string& mirror : arguments.All("--mirror")) places.push_back(mirror);
  source.argv = {FindPackaged("mmdebstrap")};
  source.argv.insert(source.argv.end(), options.begin(), options.end());
  source.argv.emplace_back("--");
  source.argv.insert(source.argv.end(), places.begin(), places.end());
  return source;
}

int OpenArchive(const std::filesystem::path& path) {
  const int file = path == "-" ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) FailWithErrno("read", path.native());
  if (isatty(file) == 1) throw UsageError("standard input is a terminal, and no archive.");
  return file;
}

}  // namespace splox::cli
