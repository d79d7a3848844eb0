/* A Ruby program of our own, to link to other libraries. */
#include <ruby.h>

int main(int argc, char **argv) {
  ruby_sysinit(&argc, &argv);
  RUBY_INIT_STACK;
  ruby_init();
  return ruby_run_node(ruby_options(argc, argv));
}
