FROM work.contexts
