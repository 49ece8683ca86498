import { type Change, editConfig } from '../../core/app/config/edit.ts'
import { endpointNamed, listModels } from '../../core/app/names/policies.ts'
import { UserError } from '../../core/base/errors.ts'
import { firstIssue } from '../../core/base/problems.ts'
import { endpointSchema, PROVIDER_NAMES, resolveEndpoint } from '../../core/models/endpoint/config.ts'
import { listRuns } from '../../core/store/runs/folder.ts'
import { required } from '../forms/fields.ts'
import type { FormSpec } from '../forms/form.ts'
import type { Shell } from '../shell/shell.ts'
import { shortName } from '../text/format.ts'

const OTHER = 'other'

/** Adds an OpenAI-compatible endpoint to the config, or edits the one that is `named`. */
export function endpointForm(shell: Shell, named: string | undefined, onSaved: (name: string) => void): FormSpec {
  const { workbench } = shell
  const was = named === undefined ? undefined : endpointNamed(workbench.config, named)
  const usualProvider = was?.provider ?? (was && !was.baseURL ? 'openai' : OTHER)
  const providerIn = (text: string) => PROVIDER_NAMES.find((name) => name === text)
  const priceOf = (name: 'input' | 'output') => ({
    name,
    label: `${name} price`,
    help: `Dollars for a million ${name} tokens, or 0 if it is free. With no price, Review asks before it calls.`,
    initial: String(was?.price?.[name] ?? ''),
    placeholder: 'unknown',
  })

  return {
    title: named ? `Edit ${named}` : 'Add an endpoint',
    verb: 'save and test',

    fields({ provider: chosen = usualProvider, model = '' }) {
      const provider = providerIn(chosen)
      const usual = provider && resolveEndpoint('', { model: 'any', provider })
      return [
        {
          name: 'provider',
          help: `Choose ${OTHER} for any server with OpenAI's API.`,
          initial: usualProvider,
          choices: [OTHER, ...PROVIDER_NAMES],
          closed: true,
        },
        {
          name: 'baseURL',
          label: 'address',
          help: 'Where it answers. Most addresses end in /v1.',
          initial: was?.baseURL ?? '',
          placeholder: usual?.baseURL ?? 'such as http://localhost:8000/v1',
        },
        { name: 'model', help: "The model's name at the endpoint.", initial: was?.model ?? '', placeholder: 'needed' },
        {
          name: 'apiKeyEnv',
          label: 'key variable',
          help: 'The environment variable that holds the key, not the key itself. Set it before you start Reins.',
          initial: was?.apiKeyEnv ?? '',
          placeholder: usual?.apiKeyEnv ?? 'none',
        },
        ...(named
          ? []
          : [
              {
                name: 'name',
                help: 'What to call it in Reins.',
                initial: shortName(model.trim()).replace(/[^\p{L}\p{N}._-]+/gu, '-'),
              },
            ]),
        priceOf('input'),
        priceOf('output'),
      ]
    },

    async submit(values) {
      const { input, output, baseURL, apiKeyEnv } = values
      const provider = providerIn(values.provider)
      if (!provider) required(baseURL, 'a provider, or give the address')
      const model = required(values.model, "the model's name at the endpoint")
      const name = named ?? required(values.name, 'a name for it')
      if (
        !named &&
        [...listModels(workbench).map((each) => each.name), ...listRuns(workbench.workspace)].includes(name)
      )
        throw new UserError(`There is already a model or a run named ${name}. Choose another name.`)
      if (Boolean(input) !== Boolean(output)) throw new UserError('Give both prices, or neither.')
      const price = input ? { ...was?.price, input: Number(input), output: Number(output) } : undefined
      const endpoint = { provider, baseURL: baseURL || undefined, model, apiKeyEnv: apiKeyEnv || undefined, price }
      if (baseURL && !baseURL.includes('://')) throw new UserError('Start the address with http:// or https://.')
      const { error } = endpointSchema.safeParse(endpoint)
      if (error)
        throw new UserError(
          `It was not saved: ${firstIssue(error).replace('baseURL', 'address').replace('apiKeyEnv', 'key variable')}.`,
        )
      const changes: Change[] = named
        ? Object.entries(endpoint).map(([key, value]) => [['models', name, key], value])
        : [[['models', name], JSON.parse(JSON.stringify(endpoint))]]
      await shell.configFile.change((file) => editConfig(file, () => changes))
      onSaved(name)
    },
  }
}
