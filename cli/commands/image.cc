// The commands `image import`, `pull`, `build`, `list`, `inspect`, `rm` and `prune`, and
// `sandbox commit`.
#include "cli/commands/commands.h"
#include "cli/hand_over.h"
#include "cli/images/image_reports.h"
#include "cli/images/making.h"
#include "cli/node/connection.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

std::string NameOr(const Arguments& arguments, const std::string& implied) {
  return arguments.Has("--name") ? arguments.Text("--name") : implied;
}

int ImportGiven(const Arguments& arguments) {
  return ImportImage(arguments, arguments.Text("NAME"), SourceToImport(arguments));
}

int Pull(const Arguments& arguments) {
  const ImageSource source = SourceToPull(arguments);
  return ImportImage(arguments, NameOr(arguments, source.note.substr(source.note.find("//") + 2)),
                     source);
}

int Build(const Arguments& arguments) {
  if (BuildsDockerfile(arguments)) return HandOver(arguments);
  const std::filesystem::path recipe = arguments.Text("SOURCE");
  return ImportImage(arguments, NameOr(arguments, recipe.stem()), SourceToBuild(arguments));
}

int Commit(const Arguments& arguments) {
  return CommitImage(arguments, arguments.Text("NAME"), arguments.Text("IMAGE"));
}

int ListImages(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  const auto response = connection.Wait(connection.node().listImagesRequest().send());
  Print(ReportImages(response.getImages(), arguments.json()));
  return 0;
}

int InspectImage(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().inspectImageRequest();
  request.setName(arguments.Text("NAME"));
  Print(ReportImageInFull(connection.Wait(request.send()).getImage(), arguments.json()));
  return 0;
}

int RemoveImage(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().removeImageRequest();
  request.setName(arguments.Text("NAME"));
  const uint64_t freed = connection.Wait(request.send()).getFreedBytes();
  Print(ReportRemovedImages({arguments.Text("NAME")}, freed, arguments.json()));
  return 0;
}

int PruneImages(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().pruneImagesRequest();
  request.setAll(arguments.Has("--all"));
  const auto response = connection.Wait(request.send());
  std::vector<std::string> names;
  for (const auto image : response.getRemoved()) {
    names.push_back(image.getName().cStr() +
                    std::string(image.getReplaced() && !arguments.json() ? " (replaced)" : ""));
  }
  Print(ReportRemovedImages(names, response.getFreedBytes(), arguments.json()));
  return 0;
}

constexpr Option kImageName{"NAME", "", "The image's name", Option::kRequired};
constexpr Option kImportOptions[] = {
    kImageName,
    {"SOURCE", "", "A directory, an archive, or - for standard input", Option::kRequired},
    {"--tag", "TAG", "Which image, if SOURCE holds several"}};
constexpr Option kPullOptions[] = {
    {"REF", "", "REGISTRY/REPOSITORY, with :TAG or @DIGEST", Option::kRequired},
    {"--name", "NAME", "The image's name (default: REF)"},
    {"--insecure", "", "Accept plain HTTP, and any certificate"}};
constexpr Option kBuildOptions[] = {
    {"SOURCE", "", "A directory with a Dockerfile, or a recipe", Option::kRequired},
    {"--name", "NAME", "The image's name (default: that of SOURCE)"}};
constexpr Option kRecipeOptions[] = {
    {"--mirror", "URL", "Get the packages here; may be repeated", Option::kRepeated}};
constexpr Option kCommitOptions[] = {{"NAME", "", "The sandbox's name", Option::kRequired},
                                     {"IMAGE", "", "The new image's name", Option::kRequired}};
constexpr Option kRemoveImageOptions[] = {kImageName};
constexpr Option kPruneOptions[] = {{"--all", "", "Also those that still have their names"}};

}  // namespace

constexpr Command kImage{
    .name = "image",
    .usage = "COMMAND ...",
    .summary = "Work with the root file systems of sandboxes",
    .details =
        "A new image takes over its name. Sandboxes keep the one that they were created with.",
    .example =
        "splox-node image build coding\n"
        "splox-node sandbox create dev --image coding",
};

constexpr Command kImageImport{
    .name = "image import",
    .usage = "NAME SOURCE [--tag TAG]",
    .summary = "Make an image from files",
    .details =
        "SOURCE holds a root file system, an OCI layout, or what `docker save` wrote. An archive "
        "is\n"
        "tar, plain or with gzip, zstd, xz or bzip2.",
    .example = "docker save my-app | splox-node image import my-app -",
    .groups = {{"Options", kImportOptions}},
    .run = ImportGiven,
};

constexpr Command kImagePull{
    .name = "image pull",
    .usage = "REF [OPTIONS]",
    .summary = "Get an image from a registry",
    .details = "skopeo downloads it here, with your settings and what `skopeo login` has stored.",
    .example = "splox-node image pull registry.example.com/team/tools:2 --name tools",
    .groups = {{"Options", kPullOptions}},
    .run = Pull,
};

constexpr Command kImageBuild{
    .name = "image build",
    .usage = "SOURCE [OPTIONS]",
    .summary = "Build an image from a Dockerfile or a recipe",
    .details =
        "Each RUN of a Dockerfile runs in a sandbox, which has a network only with --allow or "
        "--net.\n"
        "A recipe is coding (Python, git and a compiler), desktop (a virtual display and "
        "Chromium),\n"
        "or a file with an argument of mmdebstrap on each line. mmdebstrap builds it here.",
    .example =
        "splox-node image build . --name my-app --allow '*'\n"
        "splox-node image build coding",
    .groups = {{"Options", kBuildOptions},
               {"For a Dockerfile", kDockerfileOptions},
               {"For a recipe", kRecipeOptions}},
    .run = Build,
};

constexpr Command kImageList{
    .name = "image list",
    .usage = "[--json]",
    .summary = "List the images",
    .example = "splox-node image list",
    .run = ListImages,
};

constexpr Command kImageInspect{
    .name = "image inspect",
    .usage = "NAME",
    .summary = "Show an image's user, directory, command and other settings",
    .details =
        "NAME may leave out \":latest\", or be the first 12 or more digits of the image's id.",
    .example = "splox-node image inspect my-app --json",
    .groups = {{"Arguments", kRemoveImageOptions}},
    .run = InspectImage,
};

constexpr Command kImageRemove{
    .name = "image rm",
    .usage = "NAME",
    .summary = "Remove an image that no sandbox has",
    .example = "splox-node image rm coding",
    .groups = {{"Arguments", kRemoveImageOptions}},
    .run = RemoveImage,
};

constexpr Command kImagePrune{
    .name = "image prune",
    .usage = "[--all]",
    .summary = "Remove the replaced images that no sandbox has",
    .example = "splox-node image prune --all",
    .groups = {{"Options", kPruneOptions}},
    .run = PruneImages,
};

constexpr Command kSandboxCommit{
    .name = "sandbox commit",
    .usage = "NAME IMAGE",
    .summary = "Make an image of a sandbox's files",
    .details =
        "It has the home directory, but not /tmp, ~/harness, mounts or services. The sandbox's\n"
        "processes are frozen while its changes are copied.",
    .example = "splox-node sandbox commit dev dev-ready",
    .groups = {{"Arguments", kCommitOptions}},
    .run = Commit,
};

}  // namespace splox::cli
