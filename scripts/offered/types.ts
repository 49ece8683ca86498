/** A module's exports as the compiler sees them: a line for each member, parameter and case of a union. */
import type { ParameterDeclaration } from 'typescript/ast'
import { API, type Checker, type Symbol as Named, SymbolFlags, type Type, TypeFlags } from 'typescript/sync'
import { needs } from './record.ts'

/** Only Reins makes these, so a member can be added to them without breaking a plugin. */
const GIVEN = [
  'ActRequest',
  'ChatRequest',
  'Finding',
  'Job',
  'Jitted',
  'Models',
  'ScoreContext',
  'Stage',
  'TaskContext',
]

export function offeredTypes(file: string): string[] {
  const api = new API()
  try {
    const options = { strict: true, allowImportingTsExtensions: true }
    const { checker } = api.createProgram([file], options).getProject()
    const module = checker.getSymbolOfSourceFile(file)
    if (!module) throw new Error(`${file} is not a module.`)
    const exported = checker.getExportsOfModule(module).map((symbol) => {
      const target = symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol
      return { name: symbol.name, target }
    })
    const names = new Map(exported.map(({ name, target }) => [target.id, name]))
    return exported.flatMap(({ name, target }) => {
      const isValue = target.flags & SymbolFlags.Value
      const type = isValue ? checker.getTypeOfSymbol(target) : checker.getDeclaredTypeOfSymbol(target)
      const path = `${isValue ? 'value' : 'type'} ${name}`
      return [path, ...new Describer(checker, names, GIVEN.includes(name)).inside(type as Type, path)]
    })
  } finally {
    api.close()
  }
}

/** It spells out a type that is not exported wherever it is used, so that its name is free to change. */
class Describer {
  private readonly entered: Type[] = []

  constructor(
    private readonly checker: Checker,
    private readonly exportedNames: Map<number, string>,
    private readonly isGiven: boolean,
  ) {}

  inside(type: Type, path: string): string[] {
    if (this.entered.includes(type)) return [`${path}: itself`]
    this.entered.push(type)
    const lines = this.parts(type, path)
    this.entered.pop()
    return lines
  }

  private describe(type: Type, path: string): string[] {
    const name = [type.getAliasSymbol(), type.getSymbol()].flatMap(
      (each) => this.exportedNames.get(each?.id ?? -1) ?? [],
    )
    return name.length > 0 ? this.named(name[0], type, path) : this.inside(type, path)
  }

  private named(name: string, type: Type, path: string): string[] {
    const [held] = type.isTypeReference() && !/32Array$|^Tensor$/.test(name) ? this.checker.getTypeArguments(type) : []
    return held ? this.describe(held, `${path} ${name}<>`) : [`${path}: ${name}`]
  }

  private parts(type: Type, path: string): string[] {
    if (type.isUnionType() && !(type.flags & TypeFlags.Boolean))
      return type.getTypes().flatMap((member) => this.describe(member, path + this.tagOf(member)))
    if (type.isTypeReference() && this.checker.isArrayType(type))
      return this.describe(this.checker.getTypeArguments(type)[0], `${path}[]`)
    if (!type.isObjectType() && !type.isIntersectionType()) return [`${path}: ${this.checker.typeToString(type)}`]
    const symbol = type.getSymbol()
    if (symbol && isForeign(symbol)) return this.named(symbol.name, type, path)
    return [...this.calls(type, path), ...this.members(type, path)]
  }

  private calls(type: Type, path: string): string[] {
    return type.getCallSignatures().flatMap((signature) => {
      const parameters = signature.getParameters().map((symbol, index) => {
        const optional = this.checker.isOptionalParameter(symbol.valueDeclaration?.resolve() as ParameterDeclaration)
        return { symbol, optional, place: `${index + 1}${optional ? '?' : ''}` }
      })
      const required = parameters.flatMap(({ optional, place }) => (optional ? [] : place))
      return [
        needs(`${path}()`, required),
        ...parameters.flatMap(({ symbol, place }) => this.describe(this.typeOf(symbol), `${path}(${place})`)),
        ...this.describe(signature.getReturnType(), `${path}() returns`),
      ]
    })
  }

  private members(type: Type, path: string): string[] {
    const properties = type.getProperties()
    const required = properties.filter((each) => !isOptional(each)).map(({ name }) => name)
    return [
      ...(properties.length > 0 && !this.isGiven ? [needs(path, required)] : []),
      ...properties.flatMap((each) =>
        this.describe(this.typeOf(each), `${path}.${each.name}${isOptional(each) ? '?' : ''}`),
      ),
      ...type.getIndexInfos().flatMap(({ valueType }) => this.describe(valueType, `${path}.*`)),
    ]
  }

  /** Without the `undefined` that being optional adds. */
  private typeOf(symbol: Named): Type {
    const type = this.checker.getTypeOfSymbol(symbol) as Type
    const isNullable = type.isUnionType() && type.getTypes().some(({ flags }) => flags & TypeFlags.Null)
    return type.isUnionType() && !isNullable ? type.getNonNullableType() : type
  }

  /** Tells the objects of a union apart, by their `kind` or `status`, or else by what they must have. */
  private tagOf(member: Type): string {
    const symbol = member.getSymbol()
    if (!member.isObjectType() || (symbol && (isForeign(symbol) || this.exportedNames.has(symbol.id)))) return ''
    const tag = member.getProperty('kind') ?? member.getProperty('status')
    if (tag) return `{${this.checker.typeToString(this.typeOf(tag))}}`
    const required = member.getProperties().filter((each) => !isOptional(each))
    return required.length > 0 ? `{${required.map(({ name }) => name).sort()}}` : ''
  }
}

const isOptional = ({ flags }: Named) => Boolean(flags & SymbolFlags.Optional)

/** A named type of the language's or of a package's, such as `Promise` or `ZodType`. */
function isForeign({ name, declarations }: Named): boolean {
  return !name.startsWith('__') && /node_modules|\/lib\.[\w.]+\.d\.ts$/.test(declarations[0]?.path ?? '')
}
