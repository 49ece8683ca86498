import { UserError } from '../../base/errors.ts'

/** `what` is the part of the model that llama.cpp would get wrong. */
export function beyondLlamaCpp(model: string, what: string): UserError {
  return new UserError(`llama.cpp cannot follow ${model} in ${what}. Export a folder with --merged, for transformers.`)
}
