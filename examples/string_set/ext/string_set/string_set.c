/* A hash set whose buckets and entries all come from the heap "string_set". */
#include <ruby.h>
#include <rockpool.h>

static rockpool_heap *heap;

typedef struct entry {
    struct entry *next;
    long length;
    char bytes[];
} entry;

typedef struct {
    entry **buckets;
    size_t capacity, size, entry_bytes;
} set;

static void *checked(void *block) {
    if (!block) rb_memerror();
    return block;
}

static void set_free(void *data) {
    set *strings = data;
    for (size_t i = 0; i < strings->capacity; i++) {
        for (entry *item = strings->buckets[i], *next; item; item = next) {
            next = item->next;
            rockpool_free(item);
        }
    }
    rockpool_free(strings->buckets);
    rockpool_free(strings);
}

static size_t set_memsize(const void *data) {
    const set *strings = data;
    return sizeof *strings + rockpool_usable_size(strings->buckets) + strings->entry_bytes;
}

static const rb_data_type_t set_type = {
    .wrap_struct_name = "StringSet",
    .function = {.dfree = set_free, .dsize = set_memsize},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

/* The object comes first, so that nothing leaks if making it raises. */
static VALUE set_allocate(VALUE klass) {
    VALUE self = TypedData_Wrap_Struct(klass, &set_type, NULL);
    RTYPEDDATA_DATA(self) = checked(rockpool_calloc(heap, 1, sizeof(set)));
    return self;
}

/* The link to the entry with these bytes, or the empty one at the end of their bucket. */
static entry **find(const set *strings, const char *bytes, long length) {
    entry **link = &strings->buckets[rb_memhash(bytes, length) % strings->capacity];
    while (*link && ((*link)->length != length || memcmp((*link)->bytes, bytes, length))) link = &(*link)->next;
    return link;
}

static void grow(set *strings) {
    set old = *strings;
    strings->buckets = checked(rockpool_calloc(heap, old.capacity * 2 + 8, sizeof(entry *)));
    strings->capacity = old.capacity * 2 + 8;
    for (size_t i = 0; i < old.capacity; i++) {
        for (entry *item = old.buckets[i], *next; item; item = next) {
            next = item->next;
            item->next = NULL;
            *find(strings, item->bytes, item->length) = item;
        }
    }
    rockpool_free(old.buckets);
}

/* Answers whether the string is new. */
static VALUE set_add(VALUE self, VALUE string) {
    StringValue(string);
    rb_check_frozen(self);
    set *strings = rb_check_typeddata(self, &set_type);
    if (strings->size == strings->capacity) grow(strings);

    long length = RSTRING_LEN(string);
    entry **link = find(strings, RSTRING_PTR(string), length);
    if (*link) return Qfalse;

    entry *item = checked(rockpool_alloc(heap, sizeof(entry) + length));
    *item = (entry){.length = length};
    memcpy(item->bytes, RSTRING_PTR(string), length);
    *link = item;
    strings->size++;
    strings->entry_bytes += rockpool_usable_size(item);
    return Qtrue;
}

static VALUE set_include_p(VALUE self, VALUE string) {
    StringValue(string);
    const set *strings = rb_check_typeddata(self, &set_type);
    return strings->size && *find(strings, RSTRING_PTR(string), RSTRING_LEN(string)) ? Qtrue : Qfalse;
}

static VALUE set_size(VALUE self) {
    const set *strings = rb_check_typeddata(self, &set_type);
    return SIZET2NUM(strings->size);
}

void Init_string_set(void) {
    heap = rockpool_heap_open("string_set", ROCKPOOL_REPORT_TO_GC);
    if (!heap) rb_sys_fail("rockpool_heap_open");

    VALUE klass = rb_define_class("StringSet", rb_cObject);
    rb_define_alloc_func(klass, set_allocate);
    rb_undef_method(klass, "initialize_copy");
    rb_define_method(klass, "add", set_add, 1);
    rb_define_method(klass, "include?", set_include_p, 1);
    rb_define_method(klass, "size", set_size, 0);
}
