/** A byte-level vocabulary writes a byte as itself if that is a visible character, and the rest from U+0100 on, in order. */
const isVisible = (byte: number) => (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad)
const HIDDEN = [...Array(256).keys()].filter((byte) => !isVisible(byte))

/** A token that holds only part of a character, with its bytes written as SentencePiece writes them: `<0xF0><0x9F>`. */
export function bytesOf(entry: string): string {
  return entry.replace(/[^!-~]/gu, (character) => {
    const code = character.charCodeAt(0)
    const byte = code < 256 ? code : HIDDEN[code - 256]
    if (byte === undefined) return character
    return byte < 0x80 ? String.fromCharCode(byte) : `<0x${byte.toString(16).toUpperCase()}>`
  })
}
