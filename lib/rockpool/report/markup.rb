# frozen_string_literal: true

module Rockpool
  module Report
    # Builds HTML and SVG. Everything is escaped unless it was built here, so no name can become markup.
    module Markup
      # Text that is already markup.
      Built = Struct.new(:html)

      private

      # +content+ may be nested in arrays and hold nils. Underscores in attribute names become hyphens.
      def tag(name, *content, **attributes)
        Built.new("#{open_tag(name, **attributes).html}#{content.flatten.map { html_of(_1) }.join}</#{name}>")
      end

      def open_tag(name, **attributes)
        pairs = attributes.compact.map { |key, value| " #{key.to_s.tr("_", "-")}=#{value.to_s.encode(xml: :attr)}" }
        Built.new("<#{name}#{pairs.join}>")
      end

      def html_of(content) = content.is_a?(Built) ? content.html : content.to_s.encode(xml: :text)
    end
  end
end
