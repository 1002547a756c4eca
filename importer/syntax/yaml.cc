#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <sstream>
#include <utility>

#include "base/ascii.h"
#include "cli/terminal.h"
#include "importer/builder.h"
#include "importer/syntax/parsers.h"
#include "importer/words.h"

namespace splox::importer {
namespace {

// Follows YAML 1.1, which is what Python's parser reads.
Kind KindOfPlain(std::string text) {
  if (Has({"true", "false", "yes", "no", "on", "off"}, Lowercase(text))) return Kind::kFlag;
  if (text.empty() || text.find_first_not_of("0123456789+-._eE") != std::string::npos ||
      text[0] == '_') {
    return Kind::kText;
  }
  std::erase(text, '_');
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(&text[text[0] == '+' ? 1 : 0], end, number);
  return error == std::errc() && stop == end ? Kind::kNumber : Kind::kText;
}

// yaml-cpp 0.7 gives the escapes \_ and \N, which Python's dumper writes, as bytes of Latin-1.
std::string WithWholeCharacters(const std::string& scalar) {
  std::string text;
  int missing = 0;
  for (const unsigned char c : scalar) {
    const int ones = std::countl_one(c);
    if (ones == 1 && missing == 0) text += '\xc2';
    missing = std::max((ones == 1 ? missing : ones) - 1, 0);
    text += static_cast<char>(c);
  }
  return text;
}

// Replaces the key `<<` with the members that it names, except for keys that the table already has.
void ApplyMergeKey(Element& table) {
  if (!table.index.contains("<<")) return;
  const std::vector<std::shared_ptr<Element>> written = std::exchange(table.children, {});
  const std::map<std::string, size_t> own = std::exchange(table.index, {});
  const auto add = [&](const std::shared_ptr<Element>& child) {
    if (table.index.emplace(child->name, table.children.size()).second) {
      table.children.push_back(child);
    }
  };
  for (const auto& child : written) {
    if (child->name != "<<") {
      add(child);
      continue;
    }
    for (const auto& source : child->kind == Kind::kList ? child->children : std::vector{child}) {
      if (source->kind != Kind::kTable) Value(source).Fail("only tables can be merged.");
      for (const auto& inherited : source->children) {
        if (!own.contains(inherited->name)) add(inherited);
      }
    }
  }
}

// Builds the Value from parser events, because yaml-cpp's own tree hides duplicate keys and lets
// aliases form cycles.
class YamlEvents : public YAML::EventHandler {
 public:
  explicit YamlEvents(Builder& builder) : builder_(builder) {}

  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark&) override { ++documents_; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ > 1) return;
    if (builder_.WantsKey()) builder_.Fail(mark.line + 1, "a key is missing, or needs quotes.");
    Remember(anchor, builder_.Add(Kind::kNothing, "", mark.line + 1));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    See(mark, "?");
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) builder_.Fail(line_, "this alias names a key, or what holds it.");
    found->second->if_unread = "It counts only where an alias repeats it.";
    builder_.Repeat(*found->second, line_);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& scalar) override {
    See(mark, tag);
    const std::string text = WithWholeCharacters(scalar);
    if (builder_.WantsKey()) return builder_.Key(text, line_);
    const bool is_text = tag == "!" || tag.ends_with(":str");
    Remember(anchor, builder_.Add(is_text ? Kind::kText : KindOfPlain(text), text, line_));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Open(Kind::kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Open(Kind::kTable, mark, tag, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  void See(const YAML::Mark& mark, const std::string& tag) {
    line_ = mark.line + 1;
    if (documents_ > 1) builder_.Fail(line_, "a second document starts here. Keep one.");
    const std::string standard = "tag:yaml.org,2002:";
    const std::string name = tag.starts_with(standard) ? tag.substr(standard.size()) : tag;
    if (!Has({"", "?", "!", "str", "int", "float", "bool", "seq", "map"}, name)) {
      builder_.Fail(line_, "tags are not supported. If this text starts with !, put it in quotes.");
    }
  }

  void Open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    See(mark, tag);
    builder_.Add(kind, "", line_);
    open_anchors_.push_back(anchor);
  }

  void Close() {
    const std::shared_ptr<Element> node = builder_.Close();
    ApplyMergeKey(*node);
    Remember(open_anchors_.back(), node);
    open_anchors_.pop_back();
  }

  void Remember(YAML::anchor_t anchor, const std::shared_ptr<Element>& node) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
  }

  Builder& builder_;
  std::map<YAML::anchor_t, std::shared_ptr<Element>> anchors_;
  std::vector<YAML::anchor_t> open_anchors_;
  int documents_ = 0;
  int line_ = 1;
};

// yaml-cpp takes one control character for the end of the file, and queues a token for each
// bracket of a line before it reports the first.
void RefuseWhatYamlCppMisreads(const std::string& text, const Builder& builder) {
  constexpr int kMostBrackets = 100'000;
  int line = 1, brackets = 0;
  for (const unsigned char c : text) {
    if (c == '\n') ++line;
    if (c < ' ' && c != '\n' && c != '\t') {
      builder.Fail(line, "YAML allows a control character only as an escape in double quotes.");
    }
    if ((c == '[' || c == '{') && ++brackets > kMostBrackets) {
      builder.Fail(line, "the document has more than 100,000 brackets.");
    }
  }
}

// Describes a character that is invisible in an editor, on the line that yaml-cpp names or just
// above it.
std::string InvisibleCause(const std::string& text, size_t line) {
  const std::vector<std::string_view> lines = cli::Lines(text);
  for (size_t number = std::min(line, lines.size()); number > 0 && number + 2 >= line; --number) {
    const std::string_view content = lines[number - 1];
    if (content.substr(0, content.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return " Line " + std::to_string(number) + " is indented with a tab. Use spaces.";
    }
    if (content.find("\u00a0") != std::string_view::npos) {
      return " Line " + std::to_string(number) + " has a no-break space.";
    }
  }
  return "";
}

}  // namespace

Value ValueFromYaml(const std::string& text, const std::string& file) {
  Builder builder(file);
  RefuseWhatYamlCppMisreads(text, builder);
  // Without an end marker, yaml-cpp 0.7 lets an open quote swallow the rest of the file.
  const std::string whole = text.ends_with('\n') ? text : text + '\n';
  const int last_line = static_cast<int>(std::ranges::count(whole, '\n'));
  std::istringstream stream(whole + "...\n");
  YamlEvents events(builder);
  try {
    YAML::Parser parser(stream);
    // At a stray comma, yaml-cpp yields empty documents without end.
    for (int documents = 0; parser.HandleNextDocument(events); ++documents) {
      if (documents > 8) builder.Fail(events.line(), "this is not valid YAML: stray punctuation.");
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      builder.Fail(events.line(), "this is not valid YAML: a quote here or below is never closed.");
    }
    const int line = error.mark.line < last_line ? error.mark.line + 1 : events.line();
    builder.Fail(std::max(line, 1),
                 "this is not valid YAML: " + error.msg + "." + InvisibleCause(text, line));
  }
  return builder.Finish();
}

}  // namespace splox::importer
