//! Ruby's own `GC.stat_heap`, the only source of figures on each object heap.

use magnus::{block::Proc, prelude::*, Error, RArray, RHash, Ruby, Value};

use super::vm::Object;

/// The private name under which Ruby's method lives on.
const ALIAS: &str = "stat_heap_without_rockpool";

/// `gc_stat_heap` in Ruby's gc.c: execution context, receiver, heap name, hash or key.
type Builtin = unsafe extern "C" fn(*const (), Object, Object, Object) -> Object;

pub struct Original {
    gc: Object,
    alias: Object,
    builtin: Option<Builtin>,
}

impl Original {
    /// Moves Ruby's method out of the way, so that defining ours prints no warning.
    pub fn set_aside(ruby: &Ruby) -> Result<Self, Error> {
        let gc = ruby.module_gc();
        let methods = gc.singleton_class()?;
        // Wrappers that are prepended stay in front, and reach ours through `super`.
        let mut method: Value = methods.funcall("instance_method", ("stat_heap",))?;
        while !methods.equal(method.funcall::<_, _, Value>("owner", ())?)? {
            method = method.funcall("super_method", ())?;
        }
        let builtin = find_builtin(ruby, method);
        let _: Value = methods.funcall("define_method", (ALIAS, method))?;
        let _: Value = methods.funcall("private", (ALIAS,))?;
        let _: Value = methods.funcall("remove_method", ("stat_heap",))?;
        magnus::gc::register_mark_object(gc);
        Ok(Original {
            gc: Object::from_magnus(gc),
            alias: Object::immortal_symbol(ALIAS),
            builtin,
        })
    }

    pub fn call(&self, name: Object, argument: Object) -> Object {
        match self.builtin {
            // SAFETY: `find_builtin` vouches for the signature, and that the context goes unused.
            Some(builtin) => unsafe { builtin(std::ptr::null(), self.gc, name, argument) },
            None => self.gc.send(self.alias, &[name, argument]),
        }
    }
}

/// The C function that is the whole body of Ruby's method. Entering the interpreter to reach it would
/// double the cost of reading one key.
///
/// Ruby 3.2 to 4.0 ignore its first argument. Later Rubies, and a method that another library has replaced,
/// are called in the ordinary way.
fn find_builtin(ruby: &Ruby, method: Value) -> Option<Builtin> {
    if (
        rb_sys::RUBY_API_VERSION_MAJOR,
        rb_sys::RUBY_API_VERSION_MINOR,
    ) > (4, 0)
    {
        return None;
    }
    let read =
        "->(m) { RubyVM::InstructionSequence.of(m).to_a.last.grep(Array).flatten.grep(Hash) }";
    let operands: RArray = ruby.eval::<Proc>(read).ok()?.call((method,)).ok()?;
    let [operand] = operands.to_array::<RHash, 1>().ok()?;
    let field = |name| operand.get(ruby.to_symbol(name));
    let name = String::try_convert(field("name")?).ok()?;
    let arguments = usize::try_convert(field("argc")?).ok()?;
    let address = usize::try_convert(field("func_ptr")?).ok()?;
    // SAFETY: the address of a builtin of two arguments, which lives as long as the process.
    (name == "gc_stat_heap" && arguments == 2)
        .then(|| unsafe { std::mem::transmute::<usize, Builtin>(address) })
}
