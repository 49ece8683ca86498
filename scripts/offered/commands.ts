import type { Command } from 'commander'
import { needs } from './record.ts'

/** A command's arguments and flags, and those of the commands under it. */
export function offeredCommands(command: Command, path = `command ${command.name()}`): string[] {
  const { registeredArguments, options, commands } = command
  const places = registeredArguments.map((argument, index) => ({ argument, place: `<${index + 1}>` }))
  const required = [
    ...places.flatMap(({ argument, place }) => (argument.required ? place : [])),
    ...options.flatMap(({ mandatory, long }) => (mandatory && long) || []),
  ]
  return [
    needs(path, required),
    ...places.flatMap(({ argument, place }) => valuesOf(`${path} ${place}`, argument)),
    ...options.flatMap((option) =>
      [option.long, option.short].flatMap((flag) => {
        if (!flag) return []
        const alone = option.required ? [] : [`${path} ${flag}`]
        return option.required || option.optional ? [...alone, ...valuesOf(`${path} ${flag} VALUE`, option)] : alone
      }),
    ),
    ...commands.flatMap((each) =>
      [each.name(), ...each.aliases()].flatMap((name) => offeredCommands(each, `${path} ${name}`)),
    ),
  ]
}

function valuesOf(path: string, { variadic, argChoices }: { variadic: boolean; argChoices?: string[] }): string[] {
  const values = argChoices?.map((choice) => `${path} = ${choice}`) ?? [path]
  return variadic ? [...values, `${path} repeats`] : values
}
