// The symbolic links that the node keeps on the disk of a sandbox with a harness. It makes them
// again when they are missing, so diffs, commits and exports leave them out.
#pragma once

namespace splox::jail {

// The home directory that harnesses written for Splox expect, and the target of the link at that
// path if the home is kHome.
inline constexpr char kSecondHome[] = "/home/daytona";
inline constexpr char kSecondHomeTarget[] = "user";

// The target of that link to any other home starts with this mark. So does the target of each link
// that the tool host puts in the home's folder kSkillLibrary.
inline constexpr char kSkillLinkMark[] = "/./";
inline constexpr char kSkillLibrary[] = "skills";

}  // namespace splox::jail
