# frozen_string_literal: true

require "nokogiri"

def work(random)
  entries = Array.new(2000) do |id|
    %(<entry id="#{id}" lang="en"><title>Entry #{id}</title><body>#{"word " * random.rand(3..80)}</body></entry>)
  end
  feed = "<feed>#{entries.join}</feed>"
  Array.new(30) do
    document = Nokogiri::XML(feed)
    document.xpath("//entry/body").sum { |body| body.text.size } + document.to_xml.size
  end.sum
end
