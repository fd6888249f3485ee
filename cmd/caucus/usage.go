package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// usageError is for a command line that cannot be right, whatever is running.
func usageError(c *cli.Context, format string, args ...any) error {
	return cli.Exit(fmt.Sprintf("%s\nsee '%s --help'", fmt.Sprintf(format, args...), c.Command.HelpName), exitUsage)
}

func flagError(c *cli.Context, err error, _ bool) error { return usageError(c, "%v", err) }

func unknownCommand(c *cli.Context) error {
	if c.NArg() == 0 {
		return cli.ShowSubcommandHelp(c)
	}
	return usageError(c, "there is no command %q", c.Args().First())
}

// tidy gives every command the same manners. One without ArgsUsage takes no arguments.
func tidy(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = flagError, true
		tidy(command.Subcommands)
		switch act := command.Action; {
		case act == nil:
			command.Action = unknownCommand
		case command.ArgsUsage == "":
			command.Action = func(c *cli.Context) error {
				if c.NArg() > 0 {
					return usageError(c, "unexpected argument %q", c.Args().First())
				}
				return act(c)
			}
		}
	}
}

// flagsFirst moves a command's flags ahead of its arguments. People write them
// in any order, but the parser stops at the first argument.
func flagsFirst(commands []*cli.Command, args []string) []string {
	var command *cli.Command
	start := 1
	for ; start < len(args); start++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[start]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(commands) > 0 {
		return args
	}

	ordered, plain := slices.Clone(args[:start]), []string{"--"}
	for i := start; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			plain, i = append(plain, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			plain = append(plain, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			ordered = append(ordered, arg)
		case i+1 == len(args):
			return append(ordered, arg) // for the parser to complain of
		default:
			ordered, i = append(ordered, arg, args[i+1]), i+1
		}
	}
	return append(ordered, plain...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
