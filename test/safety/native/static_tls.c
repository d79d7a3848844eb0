/* Takes a little of the room that the loader keeps for late libraries' static thread-local variables. */
static __thread __attribute__((tls_model("initial-exec"))) volatile long word;

void Init_static_tls(void) { word = 1; }
