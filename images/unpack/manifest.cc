#include "images/unpack/manifest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/descriptors.h"
#include "images/digest.h"
#include "images/places.h"
#include "images/unpack/draft.h"

namespace splox::images {
namespace {

using Json = nlohmann::json;

constexpr off_t kLargestDocument = 16 << 20;
constexpr int kDeepestIndex = 8;
constexpr int kMostDocuments = 1024;
constexpr size_t kHexDigits = 64;

std::string OwnPlatform() {
  const std::map<std::string, std::string> names{{"x86_64", "amd64"}, {"aarch64", "arm64"}};
  utsname machine;
  uname(&machine);
  const auto found = names.find(machine.machine);
  return "linux/" + (found == names.end() ? machine.machine : found->second);
}

std::string Listed(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text;
}

// Go writes null for an empty list or map.
Json Member(const Json& object, const char* key, Json absent) {
  return object.is_object() && !object.value(key, Json()).is_null() ? object.at(key) : absent;
}

class Source {
 public:
  Source(int root, std::string tag, Unpacked& found)
      : root_(root), tag_(std::move(tag)), found_(found) {}

  bool Has(const char* path) const {
    return TryOpenInRoot(root_, path, O_PATH | O_NOFOLLOW).get() >= 0;
  }

  void ReadDockerArchive() {
    const Json images = Read("manifest.json", "");
    if (!images.is_array()) Fail("it is in skopeo's dir: format. Have skopeo write oci: instead.");
    for (const Json& image : images) {
      const std::set<std::string> tags = Member(image, "RepoTags", Json::array());
      if (!IsWanted(tags)) continue;
      // The config file is named for its digest.
      const std::string config = image.at("Config");
      const std::string name = config.substr(config.find_last_of("/:") + 1).substr(0, kHexDigits);
      const bool is_digest = name.find_first_not_of("0123456789abcdef") == std::string::npos;
      Consider(Read(config, is_digest ? "sha256:" + name : ""), image.at("Layers"));
    }
  }

  void ReadLayout() {
    for (const Json& entry : Member(Read("index.json", ""), "manifests", Json::array())) {
      std::set<std::string> tags;
      for (const char* key : {"org.opencontainers.image.ref.name", "io.containerd.image.name"}) {
        const std::string tag = Member(Member(entry, "annotations", {}), key, "");
        if (!tag.empty()) tags.insert(tag);
      }
      if (IsWanted(tags)) Follow(entry, 0);
    }
  }

  // Looks for the exact tag first, and then for a longer tag that ends with it.
  void Find(void (Source::*read)()) {
    (this->*read)();
    takes_ends_ = true;
    if (images_.empty() && !tag_.empty()) (this->*read)();

    if (images_.size() > 1)
      Fail("it holds several images. Choose one with --tag: " + Listed(tags_));
    if (!images_.empty()) return;
    if (!platforms_.empty()) {
      Fail("it has no image for " + OwnPlatform() + ", only for " + Listed(platforms_));
    }
    if (tag_.empty()) Fail("it lists no image");
    Fail("it has no image tagged " + tag_ + (tags_.empty() ? "" : ", only " + Listed(tags_)));
  }

 private:
  bool IsWanted(const std::set<std::string>& tags) {
    tags_.insert(tags.begin(), tags.end());
    const auto matches = [this](const std::string& tag) {
      return tag == tag_ ||
             (takes_ends_ && (tag.ends_with("/" + tag_) || tag.ends_with(":" + tag_)));
    };
    return tag_.empty() || std::ranges::any_of(tags, matches);
  }

  bool IsOurPlatform(const Json& described) {
    const std::string system = Member(described, "os", "");
    const std::string processor = Member(described, "architecture", "");
    if (processor.empty() || system + "/" + processor == OwnPlatform()) return true;
    if (processor != "unknown") platforms_.insert(system + "/" + processor);  // An attestation.
    return false;
  }

  void Follow(const Json& descriptor, int depth) {
    if (!IsOurPlatform(Member(descriptor, "platform", {}))) return;
    if (depth > kDeepestIndex) Fail("its indexes are nested more than 8 deep");
    const Json document = ReadBlob(descriptor);
    if (document.contains("manifests")) {
      // Of several manifests that fit, the first one needs the fewest processor features.
      const size_t before = images_.size();
      for (const Json& entry : document.at("manifests")) {
        if (images_.size() == before) Follow(entry, depth + 1);
      }
      return;
    }
    // Anything else is a signature, a bill of materials or the like.
    const std::string kind = Member(document.at("config"), "mediaType", "image");
    if (document.contains("artifactType") || kind.find("image") == std::string::npos) return;
    std::vector<std::string> blobs;
    for (const Json& layer : Member(document, "layers", Json::array())) {
      blobs.push_back(BlobPath(layer));
    }
    Consider(ReadBlob(document.at("config")), blobs);
  }

  void Consider(const Json& config, const std::vector<std::string>& blobs) {
    if (!IsOurPlatform(config)) return;
    const std::vector<std::string> digests = Member(config.at("rootfs"), "diff_ids", Json::array());
    const std::string settings = Member(config, "config", Json::object()).dump();
    if (!images_.emplace(digests, settings).second || images_.size() > 1) return;
    if (digests.size() != blobs.size()) Fail("its config and manifest list different layers");
    if (blobs.size() >= kMostLayers) Fail("it has more than 255 layers");
    for (size_t i = 0; i < blobs.size(); ++i) {
      Blob& blob = *found_.add_layers();
      blob.set_path(blobs[i]);
      blob.set_digest(digests[i]);
      blob.set_bytes(SizeOf(OpenFile(blobs[i])));
    }
    if (settings.size() > kLargestConfig) Fail("its config is larger than 2 MiB");
    found_.set_config(settings);
  }

  static std::string BlobPath(const Json& descriptor) {
    const std::string digest = descriptor.at("digest");
    if (!digest.starts_with("sha256:")) Fail("the digest " + digest + " is not SHA-256");
    return "blobs/sha256/" + digest.substr(digest.find(':') + 1);
  }

  Json ReadBlob(const Json& descriptor) {
    return Read(BlobPath(descriptor), descriptor.at("digest"));
  }

  Json Read(const std::string& path, const std::string& digest) {
    if (++documents_ > kMostDocuments) Fail("it has more than 1024 manifests and configs");
    const Fd file = OpenFile(path);
    if (SizeOf(file) > kLargestDocument) Fail("its " + path + " is larger than 16 MiB");
    const std::string text = ReadAll(file).value_or("");
    if (!digest.empty() && DigestOf(text) != digest) {
      Fail("it is damaged: " + path + " does not match its digest");
    }
    Json document = Json::parse(text, nullptr, false);
    if (document.is_discarded()) Fail("its " + path + " is not JSON");
    return document;
  }

  Fd OpenFile(const std::string& path) const {
    Fd file = TryOpenInRoot(root_, path, O_RDONLY | O_NONBLOCK);
    if (struct stat status; fstat(file, &status) == 0 && S_ISREG(status.st_mode)) return file;
    Fail("it lacks the file " + path);
  }

  static off_t SizeOf(int file) {
    struct stat status;
    Check(fstat(file, &status), "examine a blob");
    return status.st_size;
  }

  const int root_;
  const std::string tag_;
  Unpacked& found_;
  std::set<std::pair<std::vector<std::string>, std::string>> images_;
  std::set<std::string> tags_;
  std::set<std::string> platforms_;
  bool takes_ends_ = false;
  int documents_ = 0;
};

// Refuses an archive whose content is inside one directory, as `tar -c DIRECTORY` or a runtime
// bundle has it.
void RefuseIfWrapped(int root, const Source& source) {
  const std::vector<Child> children = ListChildren(root, "/");
  const bool is_bundle = source.Has("config.json") && source.Has("rootfs");
  if (!is_bundle && children.size() != 1) return;
  const std::string inner = (is_bundle ? "rootfs" : children[0].name) + "/";
  for (const char* sign : {"oci-layout", "manifest.json", "bin/sh", "usr/bin"}) {
    if (inner == "usr/" || !source.Has((inner + sign).c_str())) continue;
    Fail("everything is below " + inner + ". Import that directory, or an archive made inside it.");
  }
}

[[noreturn]] void RefuseAsMalformed(const Json::exception& error) {
  const std::string cause = error.what();
  Fail("a manifest or config is malformed: " + cause.substr(cause.find(' ') + 1));
}

}  // namespace

void ReadConfig(const std::string& text, Image& image) {
  try {
    const Json config = Json::parse(text);
    if (!config.is_object()) Fail("its config is no JSON object");
    image.set_has_config(true);
    image.set_config(config.dump());
    image.set_user(Member(config, "User", "").get<std::string>());
    image.set_workdir(Member(config, "WorkingDir", "").get<std::string>());
    for (const Json& entry : Member(config, "Env", Json::array()))
      image.add_env(entry.get<std::string>());
    for (const char* part : {"Entrypoint", "Cmd"}) {
      for (const Json& word : Member(config, part, Json::array()))
        image.add_command(word.get<std::string>());
    }
  } catch (const Json::exception& error) {
    RefuseAsMalformed(error);
  }
}

void FindImage(int root, const std::string& tag, Unpacked& found) {
  Source source(root, tag, found);
  const bool is_docker = source.Has("manifest.json");
  if ((!is_docker && !source.Has("oci-layout")) || source.Has("bin") || source.Has("usr")) {
    RefuseIfWrapped(root, source);
    if (!tag.empty()) Fail("it is a root file system, which has no tags");
    return;
  }
  found.set_holds_image(true);
  try {
    source.Find(is_docker ? &Source::ReadDockerArchive : &Source::ReadLayout);
  } catch (const Json::exception& error) {
    RefuseAsMalformed(error);
  }
}

}  // namespace splox::images
