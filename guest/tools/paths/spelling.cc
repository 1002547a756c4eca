#include "guest/tools/paths/spelling.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <vector>

namespace splox::jail {
namespace {

constexpr char32_t kReplacementCharacter = 0xfffd;

struct Decomposition {
  char16_t whole, first, second;  // `second` is zero if one character stands for another.
};
constexpr Decomposition kDecompositions[] = {
#include "guest/decompositions.inc"
};

// Characters that look like `plain`. Where that is zero, they are invisible.
struct Lookalikes {
  char32_t first, last, plain;
};
constexpr Lookalikes kLookalikes[] = {
    {0xa0, 0xa0, ' '},     {0xad, 0xad, 0},        {0x2bc, 0x2bc, '\''},  {0x34f, 0x34f, 0},
    {0x61c, 0x61c, 0},     {0x180e, 0x180e, 0},    {0x2000, 0x200a, ' '}, {0x200b, 0x200f, 0},
    {0x2010, 0x2015, '-'}, {0x2018, 0x201b, '\''}, {0x201c, 0x201f, '"'}, {0x202a, 0x202e, 0},
    {0x202f, 0x202f, ' '}, {0x205f, 0x205f, ' '},  {0x2060, 0x206f, 0},   {0x2212, 0x2212, '-'},
    {0x3000, 0x3000, ' '}, {0xfe00, 0xfe0f, 0},    {0xfeff, 0xfeff, 0},
};

// Hangul's syllables decompose by arithmetic. See section 3.12 of the Unicode Standard.
constexpr char32_t kFirstSyllable = 0xac00, kFirstLead = 0x1100, kFirstVowel = 0x1161,
                   kBeforeTails = 0x11a7;
constexpr char32_t kLeads = 19, kVowels = 21, kTails = 28;

struct NameCharacter {
  std::string_view bytes;
  char32_t code;  // U+FFFD unless it is valid.
  bool is_valid;
};

std::string EncodeCharacter(char32_t code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  std::string bytes(1, static_cast<char>((more > 0 ? 0xff80 >> more : 0) | code >> 6 * more));
  for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  return bytes;
}

bool IsCharacter(char32_t code) { return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff); }

NameCharacter FirstCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {text.substr(0, 1), lead, true};
  const std::string_view bytes = text.substr(0, 2 + (lead >= 0xe0) + (lead >= 0xf0));
  char32_t code = lead & 0x7f >> bytes.size();
  for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3f);
  if (IsCharacter(code) && EncodeCharacter(code) == bytes) return {bytes, code, true};
  return {text.substr(0, 1), kReplacementCharacter, false};
}

std::vector<NameCharacter> CharactersOf(std::string_view text) {
  std::vector<NameCharacter> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().bytes.size()))
    characters.push_back(FirstCharacter(text));
  return characters;
}

bool IsAccent(char32_t code) { return code >= 0x300 && code <= 0x36f; }

void AppendAppearance(char32_t code, std::u32string& appearance) {
  for (const auto& [first, last, plain] : kLookalikes) {
    if (code < first || code > last) continue;
    if (plain != 0) appearance += plain;
    return;
  }
  const auto* row = std::ranges::lower_bound(kDecompositions, code, {}, &Decomposition::whole);
  if (row != std::end(kDecompositions) && row->whole == code) {
    AppendAppearance(row->first, appearance);
    if (row->second != 0) AppendAppearance(row->second, appearance);
  } else if (const char32_t index = code - kFirstSyllable; index < kLeads * kVowels * kTails) {
    appearance += {kFirstLead + index / kTails / kVowels, kFirstVowel + index / kTails % kVowels};
    if (index % kTails != 0) appearance += kBeforeTails + index % kTails;
  } else if (code != kReplacementCharacter || !appearance.ends_with(code)) {
    // Decoders differ in how many U+FFFD they show for several bytes in a row.
    appearance += code;
  }
}

std::string SpellCharacter(const NameCharacter& character) {
  char spelled[16];
  if (character.is_valid) {
    snprintf(spelled, sizeof spelled, "<U+%04X>", static_cast<unsigned>(character.code));
  } else {
    snprintf(spelled, sizeof spelled, "<0x%02X>", static_cast<unsigned char>(character.bytes[0]));
  }
  return spelled;
}

// Returns the bytes that `spelled`, such as "<U+202F>", stands for, or nothing if it is other text.
std::string UnspellCharacter(std::string_view spelled) {
  const bool is_byte = spelled.starts_with("<0x") && spelled.size() == 6;
  if (!is_byte && !(spelled.starts_with("<U+") && spelled.size() >= 8)) return "";
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(&spelled[3], &spelled.back(), code, 16);
  if (error != std::errc() || end != &spelled.back() || code == 0 || code == '/') return "";
  if (is_byte) return {static_cast<char>(code)};
  return IsCharacter(code) ? EncodeCharacter(code) : "";
}

}  // namespace

std::u32string AppearanceOf(std::string_view name) {
  std::u32string appearance;
  for (const NameCharacter& character : CharactersOf(name))
    AppendAppearance(character.code, appearance);
  // Normalisation may also reorder the accents on one letter.
  for (auto end = appearance.begin(); end != appearance.end();) {
    const auto first = std::find_if(end, appearance.end(), IsAccent);
    end = std::find_if_not(first, appearance.end(), IsAccent);
    std::sort(first, end);
  }
  return appearance;
}

std::string SpellBytes(std::string_view path) {
  std::string spelled;
  while (!path.empty()) {
    const NameCharacter character = FirstCharacter(path);
    spelled += character.is_valid ? std::string(character.bytes) : SpellCharacter(character);
    path.remove_prefix(character.bytes.size());
  }
  return spelled;
}

std::string SpellName(std::string_view name) {
  const std::vector<NameCharacter> characters = CharactersOf(name);
  std::string spelled;
  for (const NameCharacter& character : characters) {
    const bool is_plain = character.code < 0x80 && character.code != '<';
    spelled += is_plain ? std::string(character.bytes) : SpellCharacter(character);
  }
  if (spelled != name) return spelled;
  // The name is ASCII. Where it has a space, a quote or a dash, the other name probably differs.
  const size_t found = name.find_last_of(" '\"-");
  const size_t at = found == std::string_view::npos ? 0 : found;
  return spelled.replace(at, 1, SpellCharacter(characters[at]));
}

std::string Unspell(std::string_view name) {
  std::string bytes;
  while (!name.empty()) {
    const std::string_view spelled = name.substr(0, name.substr(0, 10).find('>') + 1);
    const std::string meant = UnspellCharacter(spelled);
    bytes += meant.empty() ? name.substr(0, 1) : meant;
    name.remove_prefix(meant.empty() ? 1 : spelled.size());
  }
  return bytes;
}

}  // namespace splox::jail
