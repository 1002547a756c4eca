// The symbolic links that the node keeps on the disk of a sandbox with a harness. It makes them
// again when they are missing, so diffs, commits and exports leave them out.
#pragma once

namespace splox::jail {

// The home directory that harnesses written for Splox expect, and the target of the link at that
// path. The link is in the same directory as kHome.
inline constexpr char kSecondHome[] = "/home/daytona";
inline constexpr char kSecondHomeTarget[] = "user";

// The target of each link that the tool host puts in kSkillLibrary starts with kSkillLinkMark.
inline constexpr char kSkillLibrary[] = "/home/user/skills";
inline constexpr char kSkillLinkMark[] = "/./";

}  // namespace splox::jail
