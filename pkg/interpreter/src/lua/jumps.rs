//! `goto`, for which Lua 5.1 has the instructions and no syntax.
//!
//! [`dialect`](super::dialect) writes each goto and each label as a call to a global with a reserved name. Such a call
//! compiles to `GETGLOBAL` and `CALL`, in the first register that no variable has. Here a goto's two instructions become
//! `CLOSE`, which ends the variables that the jump leaves behind, and `JMP`. A label's become two jumps of no length.
//!
//! Nothing else may be touched, since faulty bytecode can corrupt memory. That is why a script may not use the names.

use std::collections::HashMap;

pub(super) const MARKER: &str = "__jump_";
/// Each is followed by the number of the label.
pub(super) const GOTO: &str = "__jump_to_";
pub(super) const LABEL: &str = "__jump_label_";

const HEADER_BYTES: usize = 12;
const INSTRUCTION_BYTES: usize = 4;

// An instruction has six bits of opcode, then eight of A, and then either C and B with nine each, or Bx with eighteen.
const OPCODE_MASK: u32 = 0x3F;
const A_SHIFT: u32 = 6;
const A_MASK: u32 = 0xFF << A_SHIFT;
const BX_SHIFT: u32 = 14;
const C_MASK: u32 = 0x1FF << BX_SHIFT;
/// A jump's distance is stored with this added.
const JUMP_BIAS: usize = (1 << 17) - 1;

const GETGLOBAL: u32 = 5;
const JMP: u32 = 22;
const SETLIST: u32 = 34;
const CLOSE: u32 = 35;

/// Replaces the markers in what `lua_dump` has written on this machine. `None` if a jump is too long for Lua.
pub(super) fn link(bytecode: &[u8]) -> Option<Vec<u8>> {
    let mut linked = bytecode.to_vec();
    link_function(&mut Reader { bytecode, position: HEADER_BYTES }, &mut linked)?;
    Some(linked)
}

fn link_function(reader: &mut Reader, linked: &mut [u8]) -> Option<()> {
    // The chunk's name, the first and the last line, and four counts of one byte each.
    reader.string()?;
    reader.take(2 * size_of::<i32>() + 4)?;

    let length = reader.count()?;
    let code_start = reader.position;
    let (words, _) = reader.take(length * INSTRUCTION_BYTES)?.as_chunks();
    let mut code: Vec<_> = words.iter().copied().map(u32::from_ne_bytes).collect();
    let constants = (0..reader.count()?).map(|_| reader.constant()).collect::<Option<Vec<_>>>()?;
    replace_markers(&mut code, &constants)?;
    let patched: Vec<_> = code.into_iter().flat_map(u32::to_ne_bytes).collect();
    linked[code_start..][..patched.len()].copy_from_slice(&patched);

    for _ in 0..reader.count()? {
        link_function(reader, linked)?;
    }
    reader.skip_debug_information()
}

fn replace_markers(code: &mut [u32], constants: &[&[u8]]) -> Option<()> {
    let mut labels = HashMap::new();
    let mut gotos = Vec::new();
    let mut instructions = code.iter().copied().enumerate();
    while let Some((position, instruction)) = instructions.next() {
        match instruction & OPCODE_MASK {
            // The next word is a number, and no instruction.
            SETLIST if instruction & C_MASK == 0 => drop(instructions.next()),
            GETGLOBAL => {
                let name = constants.get((instruction >> BX_SHIFT) as usize)?;
                if let Some(label) = name.strip_prefix(LABEL.as_bytes()) {
                    labels.insert(label, position);
                } else if let Some(label) = name.strip_prefix(GOTO.as_bytes()) {
                    gotos.push((position, label));
                }
            }
            _ => {}
        }
    }
    for (position, label) in gotos {
        let target = *labels.get(label)?;
        code[position] = CLOSE | (code[target] & A_MASK);
        code[position + 1] = jump(position + 1, target)?;
    }
    for position in labels.into_values() {
        code[position] = jump(position, position + 1)?;
        code[position + 1] = code[position];
    }
    Some(())
}

fn jump(from: usize, to: usize) -> Option<u32> {
    let biased = (to + JUMP_BIAS).checked_sub(from + 1).filter(|biased| *biased <= 2 * JUMP_BIAS)?;
    Some(JMP | ((biased as u32) << BX_SHIFT))
}

struct Reader<'a> {
    bytecode: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytecode.get(self.position..)?.get(..length)?;
        self.position += length;
        Some(taken)
    }

    fn count(&mut self) -> Option<usize> {
        i32::from_ne_bytes(self.take(size_of::<i32>())?.try_into().ok()?).try_into().ok()
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = usize::from_ne_bytes(self.take(size_of::<usize>())?.try_into().ok()?);
        self.take(length)
    }

    /// A string's text. Any other constant reads as empty.
    fn constant(&mut self) -> Option<&'a [u8]> {
        const BOOLEAN: u8 = 1;
        const NUMBER: u8 = 3;
        const STRING: u8 = 4;
        let length = match self.take(1)?[0] {
            STRING => return self.string(),
            NUMBER => size_of::<f64>(),
            BOOLEAN => 1,
            _ => 0,
        };
        self.take(length)?;
        Some(b"")
    }

    /// Each instruction's line, each variable's name and scope, and each upvalue's name.
    fn skip_debug_information(&mut self) -> Option<()> {
        let lines = self.count()?;
        self.take(lines * size_of::<i32>())?;
        for _ in 0..self.count()? {
            self.string()?;
            self.take(2 * size_of::<i32>())?;
        }
        for _ in 0..self.count()? {
            self.string()?;
        }
        Some(())
    }
}
