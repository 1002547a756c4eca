// The instructions COPY and ADD, and the directories of WORKDIR and VOLUME.
#include <algorithm>

#include "base/wording.h"
#include "cli/dockerfile/context.h"
#include "cli/dockerfile/stage.h"

namespace splox::cli::dockerfile {
namespace {

// The struct Placement in rpc/node.capnp explains the members.
struct Placement {
  // Names everything but the files.
  std::string Key() const {
    return kj::str("PLACE ", destination, '\n', owner, '\n', mode, extracts, '\n').cStr();
  }

  std::string from;
  std::vector<std::string> sources;
  std::string destination;
  std::string owner;
  int mode = -1;
  bool extracts = false;
};

std::string Place(Builder& builder, const Stage& stage, const std::string& key,
                  const Placement& placement) {
  auto request = builder.node.placeRequest();
  request.setTree(stage.tree);
  request.setKey(AsText(key));
  auto wire = request.initPlacement();
  wire.setFrom(placement.from);
  auto sources = wire.initSources(placement.sources.size());
  for (size_t i = 0; i < sources.size(); ++i) sources.set(i, AsData(placement.sources[i]));
  wire.setDestination(AsData(placement.destination));
  wire.setOwner(placement.owner);
  wire.setMode(placement.mode);
  wire.setExtracts(placement.extracts);
  return builder.connection.Wait(request.send()).getTree();
}

void PlaceUnlessFound(Builder& builder, Stage& stage, const std::string& of_files,
                      const Placement& placement) {
  const std::string key = placement.Key() + of_files, found = builder.Find(stage.tree, key);
  stage.tree = found.empty() ? Place(builder, stage, key, placement) : found;
}

void PlaceOwnFiles(Builder& builder, Stage& stage, const Files& files, Placement placement) {
  if (const std::string found = builder.Find(stage.tree, placement.Key() + files.Read());
      !found.empty()) {
    stage.tree = found;
    return;
  }
  Connection& connection = builder.connection;
  std::string digest;  // It is taken again, since the files may have changed meanwhile.
  if (files.sources() > 0) {
    const auto upload = connection.Wait(builder.node.uploadRequest().send());
    auto archive = upload.getArchive();
    auto kept = upload.getStep().keepRequest().send();
    const auto write = [&](std::string_view bytes) {
      auto request = archive.writeRequest();
      request.setBytes(AsData(bytes));
      // If the node stops reading, the step says why.
      if (kj::runCatchingExceptions([&] { connection.Wait(request.send()); }) != nullptr)
        connection.Wait(kept);
    };
    digest = files.Read(write);
    Detach(archive.endRequest().send());
    placement.from = connection.Wait(kept).getTree();
  } else {
    digest = files.Read();
  }
  for (size_t i = 0; i < files.sources(); ++i)
    placement.sources.push_back(std::to_string(i) + "/*");
  stage.tree = Place(builder, stage, placement.Key() + digest, placement);
}

bool IsUrl(const std::string& source) {
  return source.starts_with("http://") || source.starts_with("https://");
}

// With a checksum, the step is known without the download.
void PlaceDownload(Builder& builder, Stage& stage, const std::string& url,
                   const std::string& checksum, Placement placement) {
  placement.extracts = false;
  placement.sources = {"download/*"};
  const std::string known =
      checksum.empty() ? "" : builder.Find(stage.tree, placement.Key() + url + checksum);
  if (!known.empty()) {
    stage.tree = known;
    return;
  }
  std::string digest;
  std::tie(placement.from, digest) = Fetch(builder, url);
  if (!checksum.empty() && checksum != digest)
    throw std::runtime_error("the download has the checksum " + digest + ", and not " + checksum +
                             ".");
  PlaceUnlessFound(builder, stage, url + digest, placement);
}

int ReadMode(const std::string& text) {
  if (text.empty()) return -1;
  if (text.size() > 5 || text.find_first_not_of("01234567") != std::string::npos ||
      stoi(text, nullptr, 8) > 07777)
    throw std::runtime_error("--chmod takes an octal mode, such as 755, and not " + Quoted(text) +
                             ".");
  return stoi(text, nullptr, 8);
}

std::vector<std::string> ReadPaths(const Instruction& instruction, const Expander& words) {
  std::vector<std::string> paths =
      instruction.JsonWords().value_or(RawWords(instruction.text, words.escape));
  for (std::string& path : paths) {
    if (std::ranges::count(instruction.heredocs, path, &Heredoc::word) == 0)
      path = words.Word(path);
  }
  if (paths.size() < 2)
    throw std::runtime_error(instruction.name + " needs a source and a destination.");
  return paths;
}

}  // namespace

void Copy(Builder& builder, Stage& stage, const Instruction& instruction, const Expander& words) {
  const auto flag = [&](const char* name) {
    return words.Word(instruction.Flag(name).value_or(""));
  };
  std::vector<std::string> sources = ReadPaths(instruction, words);
  Placement placement{.destination = stage.Absolute(sources.back()),
                      .owner = flag("chown"),
                      .mode = ReadMode(flag("chmod")),
                      .extracts = instruction.name == "ADD"};
  sources.pop_back();
  if (instruction.Flag("from")) {
    placement.from = builder.tree_of(flag("from"));
    placement.sources = sources;
    return PlaceUnlessFound(builder, stage, placement.from + "\n" + Join(sources, "\n"), placement);
  }
  Files files(builder.context, builder.ignore);
  for (const std::string& source : sources) {
    const auto heredoc = std::ranges::find(instruction.heredocs, source, &Heredoc::word);
    if (heredoc != instruction.heredocs.end()) {
      files.AddText(heredoc->name, heredoc->expands ? words.Text(heredoc->body) : heredoc->body);
    } else if (source.starts_with("git@") ||
               (IsUrl(source) && source.substr(0, source.find('#')).ends_with(".git"))) {
      throw std::runtime_error("a git repository is not supported as a source. Use RUN git clone.");
    } else if (!IsUrl(source)) {
      files.AddMatches(source);
    } else if (!placement.extracts) {
      throw std::runtime_error("COPY takes no URL. Use ADD.");
    } else {
      PlaceDownload(builder, stage, source, flag("checksum"), placement);
    }
  }
  if (std::ranges::all_of(sources, IsUrl)) return;
  if (instruction.Flag("checksum")) throw std::runtime_error("--checksum is only for a URL.");
  PlaceOwnFiles(builder, stage, files, placement);
}

void MakeDirectory(Builder& builder, Stage& stage, const std::string& path,
                   const std::string& owner) {
  PlaceUnlessFound(builder, stage, "", {.destination = path + "/", .owner = owner});
}

}  // namespace splox::cli::dockerfile
