/* The names that the agents' files have in the run root. */
#pragma once

#define NODE_AGENT_FILE ".nsrun-agent.cjs"
#define RUBY_AGENT_FILE ".nsrun-agent.rb"
