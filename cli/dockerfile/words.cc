#include "cli/dockerfile/words.h"

#include <fnmatch.h>

#include <algorithm>
#include <stdexcept>

#include "base/split.h"
#include "base/wording.h"

namespace splox::cli::dockerfile {
namespace {

// Stands for a blank that separates words. A Dockerfile cannot hold it.
constexpr char kSeparator = '\0';
constexpr int kDeepestBraces = 64;
constexpr size_t kLongestExpansion = 8 << 20;

bool IsBlankByte(char c) { return c == ' ' || c == '\t'; }

// `how` is #, ##, % or %%.
std::string WithoutMatch(const std::string& value, const std::string& how,
                         const std::string& pattern) {
  for (size_t step = 0; step <= value.size(); ++step) {
    const size_t length = how.size() == 2 ? value.size() - step : step;
    const std::string part = value.substr(how[0] == '#' ? 0 : value.size() - length, length);
    if (fnmatch(pattern.c_str(), part.c_str(), 0) == 0)
      return value.substr(how[0] == '#' ? length : 0, value.size() - length);
  }
  return value;
}

class Lexer {
 public:
  enum class Mode { kWord, kWords, kText };

  Lexer(const Expander& expander, std::string_view text, Mode mode)
      : expander_(expander), rest_(text), mode_(mode) {}

  // Reads up to `end`, or with zero up to the end of the text.
  std::string ReadUntil(char end, bool is_quoted = false) {
    std::string out;
    while (!rest_.empty() && rest_.front() != end) {
      const char c = Take();
      const bool is_plain = !is_quoted && mode_ != Mode::kText;
      std::string piece(1, c);
      if (c == '$') piece = ReadVariable();
      if (is_plain && mode_ == Mode::kWords && end == 0)
        std::ranges::replace_if(piece, IsBlankByte, kSeparator);
      if (c == expander_.escape) piece = ReadEscaped(is_plain);
      if (is_plain && c == '"') piece = ReadUntil('"', true);
      if (is_plain && c == '\'') piece = ReadLiteral();
      if ((out += piece).size() > kLongestExpansion)
        throw std::runtime_error("it expands to more than 8 MiB.");
    }
    if (end != 0 && rest_.empty())
      throw std::runtime_error(std::string("a closing ") + end + " is missing.");
    if (end != 0) Take();
    return out;
  }

 private:
  char Take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  bool TakeIf(char c) { return rest_.starts_with(c) && Take() != 0; }

  std::string ReadEscaped(bool is_plain) {
    const char next = rest_.empty() ? '\0' : rest_.front();
    const bool is_special =
        next == '$' || next == expander_.escape || (next == '"' && mode_ != Mode::kText);
    return {next != 0 && (is_plain || is_special) ? Take() : expander_.escape};
  }

  std::string ReadLiteral() {
    const size_t end = rest_.find('\'');
    if (end == std::string_view::npos) throw std::runtime_error("a closing ' is missing.");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::string ReadVariable() {
    const bool has_braces = TakeIf('{');
    std::string name;
    while (!rest_.empty() &&
           (isalnum(static_cast<unsigned char>(rest_.front())) != 0 || rest_.front() == '_'))
      name += Take();
    if (name.empty() && !has_braces) return "$";
    const auto found = expander_.variables.find(name);
    const bool is_set = found != expander_.variables.end();
    std::string value = is_set ? found->second : "";
    return !has_braces || TakeIf('}') ? value : ReadModified(name, is_set, value);
  }

  std::string ReadModified(const std::string& name, bool is_set, const std::string& value) {
    const bool has_colon = TakeIf(':');
    std::string how(1, rest_.empty() ? '}' : Take());
    if (std::string_view(has_colon ? "-+?" : "-+?#%").find(how) == std::string_view::npos)
      throw std::runtime_error("${" + Abbreviate(name) + " must go on with }, :-, :+, :?, # or %.");
    if ((how == "#" || how == "%") && TakeIf(how[0])) how += how;
    if (++depth_ > kDeepestBraces) throw std::runtime_error("its braces are nested too deeply.");
    const std::string word = ReadUntil('}');
    --depth_;
    const bool counts = has_colon ? !value.empty() : is_set;
    if (how == "-") return counts ? value : word;
    if (how == "+") return counts ? word : "";
    if (how != "?") return WithoutMatch(value, how, word);
    if (!counts) throw std::runtime_error(name + ": " + (word.empty() ? "it must be set" : word));
    return value;
  }

  const Expander& expander_;
  std::string_view rest_;
  const Mode mode_;
  int depth_ = 0;
};

}  // namespace

std::vector<std::string> RawWords(std::string_view text, char escape) {
  std::string marked(text);
  char quote = 0;
  for (size_t at = 0; at < marked.size(); ++at) {
    char& c = marked[at];
    if (c == escape && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (text.substr(at).starts_with("${") && text.find('}', at) != std::string_view::npos) {
      quote = '}';
    } else if (IsBlankByte(c)) {
      c = kSeparator;
    }
  }
  return SplitWords(marked, {&kSeparator, 1});
}

std::string Expander::Word(std::string_view text) const {
  return Lexer(*this, text, Lexer::Mode::kWord).ReadUntil(0);
}

std::vector<std::string> Expander::Words(std::string_view text) const {
  return SplitWords(Lexer(*this, text, Lexer::Mode::kWords).ReadUntil(0), {&kSeparator, 1});
}

std::string Expander::Text(std::string_view text) const {
  return Lexer(*this, text, Lexer::Mode::kText).ReadUntil(0);
}

}  // namespace splox::cli::dockerfile
