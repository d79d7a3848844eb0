/* Calls rb_gc_stat as profilers and monitoring agents do. */
#include <ruby.h>

static VALUE
call_gc_stat(VALUE self, VALUE key_or_hash)
{
    size_t (*flat)(VALUE) = rb_gc_stat;
    return SIZET2NUM(flat(key_or_hash));
}

void
Init_flat_abi(void)
{
    rb_define_global_function("rb_gc_stat", call_gc_stat, 1);
}
