tunefork_library(reports USES fixtures PRIVATE pugixml::pugixml)
