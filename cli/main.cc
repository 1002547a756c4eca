#include "cli/commands/commands.h"
#include "cli/entry.h"

int main(int argc, char** argv) { splox::cli::Main(splox::cli::AllCommands(), argc, argv); }
